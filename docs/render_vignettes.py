"""Run the vignettes, or those named, and write each with its output and figures to docs/vignettes/.

A cell that draws a figure has a title, as in `# %% Six-way plot`, which names the image and is its alternative text.
"""

import base64
import io
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import jupytext
from nbclient import NotebookClient
from PIL import Image

PAGES = Path(__file__).resolve().parent / "vignettes"
SOURCES = PAGES.parents[1] / "vignettes"
_FIGURES = "--InlineBackend.rc={'figure.dpi': 80}"


def render(source: Path) -> None:
    notebook = jupytext.read(source)
    os.environ.pop("MPLBACKEND", None)  # any but the notebook's own would lose the figures
    NotebookClient(notebook, kernel_name="python3", extra_arguments=[_FIGURES]).execute()
    figures = PAGES / source.stem
    shutil.rmtree(figures, ignore_errors=True)
    figures.mkdir(parents=True)
    text = "\n\n".join(part for cell in notebook.cells for part in _parts(cell, figures))
    text = text.replace("\n", f"\n\nTo run it: `python vignettes/{source.name}`\n", 1)
    (PAGES / f"{source.stem}.md").write_text(text + "\n", encoding="utf-8")


def _parts(cell, figures: Path) -> Iterator[str]:
    if cell.cell_type == "markdown":
        yield cell.source
        return
    yield f"```python\n{cell.source}\n```"
    # Warnings name files on this machine, so they go to whoever runs this and not into the page.
    sys.stderr.write(re.sub(r"\rSampling.*\n?", "", _stream(cell, "stderr")))
    if printed := _stream(cell, "stdout"):
        yield "\n".join(["```text", *map(str.rstrip, printed.rstrip().splitlines()), "```"])
    if images := [output.data["image/png"] for output in cell.outputs if "image/png" in output.get("data", {})]:
        (image,), title = images, cell.metadata["title"]
        name = re.sub(r"\W+", "-", title.lower()) + ".png"
        Image.open(io.BytesIO(base64.b64decode(image))).convert("RGB").quantize().save(figures / name, optimize=True)
        yield f"![{title}]({figures.name}/{name})"


def _stream(cell, name: str) -> str:
    return "".join(output.text for output in cell.outputs if output.get("name") == name)


if __name__ == "__main__":
    for source in [SOURCES / f"{name}.py" for name in sys.argv[1:]] or sorted(SOURCES.glob("*.py")):
        if source.name != "example.py":
            print(source.name, flush=True)
            render(source)
