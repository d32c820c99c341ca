"""The folders depend on each other only as docs/architecture.md says."""
import collections
import graphlib
import re

import pytest

from harness import BUILD, ROOT, run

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
        assert not re.search("|".join(runtimes), code_of(source), re.I), source


def find_circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]


def module_of(path, base):
    return str(path.relative_to(base).with_suffix(""))


def include_graph():
    """A module is a source file and the header of its name."""
    graph = collections.defaultdict(set)
    for source, header in includes("user"):
        module = module_of(source, ROOT / "user")
        if (ROOT / "user" / header).exists():
            graph[module] |= {header.rsplit(".", 1)[0]} - {module}
    return graph


def test_no_circle_of_includes():
    assert find_circle({"a": {"b"}, "b": {"a"}})
    assert not find_circle(include_graph())


def test_no_circle_of_calls():
    """Some headers serve several files. Runtimes call the plugin interface, which calls them."""
    owners, needs = {}, collections.defaultdict(set)
    objects = [f"{module_of(source, ROOT)}.o" for source in (ROOT / "user").rglob("*.c")]
    for line in run("nm", "-gAP", *objects, cwd=BUILD).stdout.splitlines():
        module, symbol, kind = line.split()[:3]
        if kind == "U":
            needs[module].add(symbol)
        elif kind == "T" and not symbol.startswith("jit_"):
            owners[symbol] = module
    assert len(owners) > 500
    assert not find_circle({module: {owners[symbol] for symbol in symbols if symbol in owners}
                            for module, symbols in needs.items()})


def code_of(source):
    return re.sub(r"/\*.*?\*/", "", source.read_text(), flags=re.S)


@pytest.mark.parametrize("folder", ["stacks", "reports"])
def test_knows_nothing_of_perf(folder):
    graph = include_graph()
    reached = [module for module in graph if module.startswith(f"{folder}/")]
    for module in reached:
        reached += graph[module] - set(reached)
    assert not [module for module in reached if "perf" in module]
    for source in (ROOT / "user" / folder).rglob("*.*"):
        assert not re.search(r"\bperf_|\bPERF_", code_of(source)), source


def test_the_processor_is_named_only_in_its_own_files():
    """Windows's unwind data is a format of x86-64."""
    for source in [*(ROOT / "user").rglob("*.[ch]"), *(ROOT / "bpf").iterdir()]:
        if not re.search("x86_64|arm64|win_unwind", str(source.relative_to(ROOT))):
            assert not re.search(
                r"X86_[A-Z]|ARM64_|Zydis|\b(ctx|regs)->(ip|sp|[ds]i|[a-d]x|r\d+)\b",
                code_of(source)), source


def test_commands_holds_only_commands():
    listed = re.findall(r"^COMMAND\((\w+)", (ROOT / "user/commands/commands.def").read_text(), re.M)
    assert {path.stem for path in (ROOT / "user/commands").iterdir()} == {*listed, "main",
                                                                          "commands"}
