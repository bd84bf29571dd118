"""Run the vignettes, or those named, and write each with its output and figures to docs/vignettes/."""

import shutil
import sys
from pathlib import Path

import jupytext
from nbclient import NotebookClient
from nbconvert import MarkdownExporter
from nbconvert.writers import FilesWriter

PAGES = Path(__file__).resolve().parent / "vignettes"
SOURCES = PAGES.parents[1] / "vignettes"
_FIGURES = "--InlineBackend.rc={'figure.dpi': 80}"


def render(source: Path) -> None:
    notebook = jupytext.read(source)
    NotebookClient(notebook, kernel_name="python3", extra_arguments=[_FIGURES]).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            _report_and_drop_stderr(cell)
    notebook.cells[0].source = notebook.cells[0].source.replace(
        "\n", f"\n\nTo run it: `python vignettes/{source.name}`\n", 1
    )
    figures = f"{source.stem}_files"
    shutil.rmtree(PAGES / figures, ignore_errors=True)
    text, resources = MarkdownExporter().from_notebook_node(notebook, {"output_files_dir": figures})
    FilesWriter(build_directory=str(PAGES)).write(text, resources, source.stem)


def _report_and_drop_stderr(cell) -> None:
    """Warnings name files on this machine, so they go to whoever runs this and not into the page."""
    sys.stderr.writelines(output.text for output in cell.outputs if output.get("name") == "stderr")
    cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]


if __name__ == "__main__":
    for source in [SOURCES / f"{name}.py" for name in sys.argv[1:]] or sorted(SOURCES.glob("*.py")):
        if source.name != "example.py":
            print(source.name, flush=True)
            render(source)
