"""Each test runs a scratch package that holds a copy of jit.py."""

import os
import shutil
import subprocess
import sys

import pytest

from pymcmcpack import jit

SOURCES = {
    "__init__": "",
    "constants": "OFFSET = 100\n",
    "callee": "from scratch.jit import helper\n@helper\ndef scaled(x):\n    return 2 * x\n",
    "caller": (
        "from scratch.callee import scaled\nfrom scratch.constants import OFFSET\nfrom scratch.jit import kernel\n"
        "@kernel\ndef total(x):\n    return scaled(x) + OFFSET\n"
    ),
}


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    shutil.copy(jit.__file__, folder)
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def run(package, **variables):
    """The kernel's answer, and whether it came from the cache."""
    code = "from scratch.caller import total; print(total(1), len(total.stats.cache_hits))"
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run([sys.executable, "-B", "-c", code], cwd=package.parent, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return [int(word) for word in done.stdout.split()]


def test_the_cache_is_used_but_never_stale(package):
    assert run(package) == [102, 0]
    assert run(package) == [102, 1]
    (package / "callee.py").write_text(SOURCES["callee"].replace("2 *", "3 *"))
    assert run(package) == [103, 0]
    (package / "constants.py").write_text("OFFSET = 200\n")
    assert run(package) == [203, 0]


def test_a_package_with_nowhere_to_write_still_runs(package):
    # A file in each folder's place stops even root, whom permissions don't.
    (blocked := package / "__pycache__").touch()
    assert run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == [102, 0]
