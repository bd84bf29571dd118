"""The examples in the README, the docs and the docstrings run. CI runs the vignettes."""

import doctest
import re
from pathlib import Path

import pytest
from matplotlib import pyplot

import pymcmcpack as mp

ROOT = Path(__file__).parents[1]
_PYTHON = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)  # a fragment is fenced as `py` instead

PAGES = {
    page.name: "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := _PYTHON.findall(page.read_text(encoding="utf-8")))
}

pytestmark = pytest.mark.filterwarnings("error::pymcmcpack.ConvergenceWarning")


@pytest.fixture(autouse=True)
def leave_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run_without_error_and_converge(page):
    exec(compile(PAGES[page], page, "exec"), {})


@pytest.mark.parametrize("name", [name for name in mp.__all__ if ">>>" in getattr(mp, name).__doc__])
def test_a_docstrings_examples_print_what_it_shows(name):
    examples = doctest.DocTestParser().get_doctest(getattr(mp, name).__doc__, {}, name, None, 0)
    assert doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed == 0


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: pymcmcpack\.(\w+)$", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(mp.__all__)


def test_the_readmes_links_lead_to_files():
    links = re.findall(r"\]\(((?:docs|benchmarks)/[^)#]+)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []
