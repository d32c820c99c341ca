"""The folders depend on each other only as docs/architecture.md says."""
import re

from harness import ROOT


def test_includes_follow_the_table():
    table = re.findall(r"^\| `user/(\w+)/` \|.*\|(.*)\|$",
                       (ROOT / "docs/architecture.md").read_text(), re.M)
    folders = {path.name for path in (ROOT / "user").iterdir()}
    assert {folder for folder, _ in table} == folders
    for folder, may_use in table:
        allowed = folders if "all of" in may_use else {folder, *re.findall(r"`(\w+)/`", may_use)}
        for source in (ROOT / "user" / folder).rglob("*.[ch]"):
            used = set(re.findall(r'^#include "(\w+)/', source.read_text(), re.M)) & folders
            assert used <= allowed, source


def test_the_core_holds_no_runtimes_name():
    registry = (ROOT / "user/runtimes/registry.def").read_text()
    runtimes = re.findall(r"^RUNTIME\((\w+)\)", registry, re.M)
    assert runtimes
    for source in (ROOT / "user/observer").glob("*.[ch]"):
        code = re.sub(r"/\*.*?\*/", "", source.read_text(), flags=re.S)
        assert not re.search("|".join(runtimes), code, re.I), source
