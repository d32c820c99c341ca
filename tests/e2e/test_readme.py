"""The README's commands work as they are printed, and the manual's links lead somewhere."""
import os
import re
import shutil
from pathlib import Path

from harness import BUILD, BUILD_IN_MAKE, ROOT, Jit, linked_files, named_share, run

SETTING_UP, FIRST_USE = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)


def test_make_demo_and_make_test():
    """This is part of `make test`, so the inner one is given a single test to run."""
    settings = {"MAKEFLAGS": "s", "BUILD": BUILD_IN_MAKE, "DEMO_DIR": f"{Path.cwd()}/demo",
                "PYTEST_FLAGS": f"--basetemp={Path.cwd()}/inner {__file__}::test_links"}
    output = run("sh", "-ec", SETTING_UP, cwd=ROOT, env=os.environ | settings).stdout
    before, after = output.split("With jitsnoop")
    assert re.search(r"%.* 0x[0-9a-f]+", before) and "Demo.countPrimes" not in before
    assert re.search(r"%.* int Demo\.countPrimes\(int\)", after), after
    assert named_share("demo/after.data", at_least=20) >= 0.99
    assert not Path("/proc", re.search(r"PID (\d+)", before)[1]).exists()
    assert "\n1 passed" in after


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
    linked = linked_files(pages)
    assert all(path.exists() for path in linked), linked
    assert set(pages[1:]) <= linked


def test_demo_without_perf():
    os.mkdir("bin")
    for program in "dirname", "readlink", "id", "mkdir":
        os.symlink(shutil.which(program), f"bin/{program}")
    output = run(ROOT / "tools/demo.sh", BUILD / "jitsnoop", "demo",
                 env=os.environ | {"PATH": f"{Path.cwd()}/bin"}).stdout
    assert "perf alone" not in output and re.search(r"%.* int Demo\.countPrimes", output)
    assert re.search(r"%.* int Demo\.follow", output), "the inlined method has no row"
    assert "Demo.countPrimes" in Path("demo/flames.svg").read_text()
