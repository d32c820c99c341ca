"""The README's commands work as they are printed, and the manual's links lead somewhere."""
import os
import re
from pathlib import Path

from harness import BUILD, ROOT, Jit, run

SETTING_UP, FIRST_USE = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)


def test_make_targets():
    """Another test runs the demo, and this one is part of `make test`."""
    planned = run("sh", "-ec", SETTING_UP, cwd=ROOT, env={**os.environ, "MAKEFLAGS": "n"}).stdout
    assert "tools/demo.sh" in planned and "pytest" in planned


def test_first_use():
    os.symlink(BUILD, "build")
    jit = Jit()
    jit("add 0 my_hot_function")
    jit.send("run 0 1000000")
    output = run("sh", "-ec", FIRST_USE, env={**os.environ, "PID": str(jit.pid)}).stdout
    checked, _, reported = output.partition("# Samples")
    assert "1 functions now" in checked and "my_hot_function" in reported
    assert "my_hot_function" in Path("flames.svg").read_text()


def test_links():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    linked = {(page.parent / link).resolve() for page in pages
              for link in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text())}
    assert all(path.exists() for path in linked), linked
    assert set(pages[1:]) <= linked
