"""The folders depend on each other only as docs/architecture.md says."""
import re

from harness import ROOT

FOLDERS = {path.name for path in (ROOT / "user").iterdir()}


def includes(folder):
    """Each source below the folder, with each header that it names in either way."""
    found = [(source, header) for source in (ROOT / folder).rglob("*") if source.is_file()
             for header in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', source.read_text(), re.M)]
    assert found, folder
    return found


def assert_uses_only(folder, allowed):
    for source, header in includes(folder):
        assert ".." not in header and header.split("/")[0] not in FOLDERS - allowed, source


def test_includes_follow_the_table():
    table = re.findall(r"^\| `user/(\w+)/` \|.*\|(.*)\|$",
                       (ROOT / "docs/architecture.md").read_text(), re.M)
    assert {folder for folder, _ in table} == FOLDERS
    for folder, may_use in table:
        allowed = FOLDERS if "all of" in may_use else {folder, *re.findall(r"`(\w+)/`", may_use)}
        assert_uses_only(f"user/{folder}", allowed)
    assert_uses_only("include", set())
    assert_uses_only("bpf", set())


def test_formats_use_neither_bpf_nor_the_log():
    for source, header in includes("user/formats"):
        assert not re.search(r"^bpf/|\.skel\.h$|^base/(log|progress)\.h$", header), source


def test_the_core_holds_no_runtimes_name():
    registry = (ROOT / "user/runtimes/registry.def").read_text()
    runtimes = re.findall(r"^RUNTIME\((\w+)\)", registry, re.M)
    assert runtimes
    for source in (ROOT / "user/observer").glob("*.[ch]"):
        code = re.sub(r"/\*.*?\*/", "", source.read_text(), flags=re.S)
        assert not re.search("|".join(runtimes), code, re.I), source
