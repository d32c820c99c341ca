"""Plugins and --probe, on a JIT that no built-in runtime knows."""
import os
import re
import shutil
from pathlib import Path

import pytest

import harness
from harness import JITSNOOP, ROOT, WORKLOADS, Jit, Observer, Process, jitsnoop, json_lines, run
from stacks import folded, perf_stacks

EXAMPLE = ROOT / "tools/plugins/tinyvm.c"
FRAMES_EXAMPLE = ROOT / "tools/plugins/tinyscript.c"
RELEASED = ROOT / "tests/pinned/plugin-1"
TINYVM = WORKLOADS / "tinyvm"
LOAD = "tinyvm_compiled:addr=arg1,size=arg2,name=arg3"
NOBODY = 65534


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("prefix")
    harness.make("install", f"PREFIX={path}")
    return path


def pkg_config(prefix, option):
    return run("pkg-config", option, "jitsnoop",
               env=os.environ | {"PKG_CONFIG_PATH": f"{prefix}/share/pkgconfig"}).stdout.strip()


def build(prefix, output="plugins/tinyvm.so", source=None, headers=None):
    Path(output).parent.mkdir(mode=0o755, exist_ok=True)
    Path("plugin.c").write_text(source or EXAMPLE.read_text())
    run("cc", "-Wall", "-Werror", "-shared", "-fPIC", "-fvisibility=hidden",
        f"-I{headers}" if headers else pkg_config(prefix, "--cflags"), "plugin.c", "-o", output,
        umask=0o022)
    return Path(output).absolute()


def profile(jit, orders, *options):
    observer = Observer("profile", "-p", jit.pid, *options)
    for order in orders:
        jit(order)
    observer.stop()
    return harness.jit_counts()


def trace(orders, *options, jit=None):
    jit = jit or Jit(program=TINYVM)
    observer = Observer("trace", "--json", "-e", "load,move,unload,note,lost", "-p", jit.pid,
                        *options)
    for order in orders:
        jit(order)
    jit.popen.stdin.close()
    messages = observer.finish()
    return json_lines(observer.popen.stdout.read()), messages


def brief(events):
    return [(event["event"], event.get("name") or event.get("text")) for event in events]


@pytest.fixture(params=["current", "released"])
def example(request, prefix):
    """The example plugin of today, or that of interface 1 on the headers that it came with."""
    if request.param == "current":
        return build(prefix)
    return build(prefix, source=(RELEASED / "tinyvm.c").read_text(), headers=RELEASED)


def test_example_plugin_makes_perf_name_a_private_jit(example):
    assert len(EXAMPLE.read_text().splitlines()) < 100
    jit = Jit(program=TINYVM)
    jit("add 0 earlier")
    counts = profile(jit, ["add 1 later", "run 0 200", "run 1 200"], "--plugin-dir", "plugins")
    assert set(counts) == {"earlier", "later"} and min(counts.values()) >= 10
    counts = profile(jit, ["run 0 200"], "--plugin-dir", "plugins", "--no-plugins")
    assert set(counts) == {"[jit tinyvm]"}


def profile_script(order, *options):
    """Gives the most sampled stack from the interpreter's caller on, and the summary."""
    script = Process(WORKLOADS / "tinyscript")
    observer = Observer("profile", "--plugin-dir", "plugins", "-p", script.pid, "-F", "499",
                        "--folded", "stacks.folded", "--lines", *options)
    script.send(order)
    script.expect("done")
    summary = observer.stop()
    stack = folded().most_common(1)[0][0]
    return stack[[name.split()[0] for name in stack].index("main") + 1:], summary


def test_plugin_supplies_source_frames(prefix):
    build(prefix, source=FRAMES_EXAMPLE.read_text())
    stack, summary = profile_script("interpret 400 outer in\033ner")
    assert stack == ("outer (main.tiny:10)", r"in\x1bner (main.tiny:20)")
    assert "0.0% of the runtimes' frames have no source name" in summary
    assert profile_script("compiled 400 outer")[0] == (
        "outer (main.tiny:10)", "hot (main.tiny:7)", "repeat (main.tiny:2)")
    assert ["repeat", "hot", "outer", "main"] in [
        [frame.symbol for frame in stack[:4]] for stack in perf_stacks()]
    stack, _ = profile_script("compiled 400 outer", "--frames", "machine")
    assert stack == ("tinyscript_interpret", "hot")


def profile_late_name(prefix, milliseconds, *options, **macros):
    """Gives the samples of each of the plugin's three names."""
    defines = "".join(f"#define {name} {value}\n" for name, value in macros.items())
    build(prefix, source=defines + (ROOT / "tests/workloads/stacks/late_plugin.c").read_text())
    profile_script(f"compiled {milliseconds} outer", *options)
    return [sum(count for stack, count in folded().items() if name in stack)
            for name in ("in_time", "too_early", "too_late")]


@pytest.mark.parametrize("is_brief", [0, 1])
def test_a_whole_stack_waits_for_a_late_name(prefix, is_brief):
    in_time, too_early, too_late = profile_late_name(prefix, 400, IS_BRIEF=is_brief)
    # One sample may be on its way into the ring as the name goes.
    assert too_early + too_late <= 1 < in_time


def test_samples_that_have_waited_long_keep_their_frames_when_the_backlog_fills(prefix):
    in_time, too_early, too_late = profile_late_name(prefix, 3000, "-F", 1999, DELAY_MS=2800)
    assert not too_late and in_time + too_early > 300


def test_frames_of_another_version_are_refused(prefix):
    build(prefix, source=FRAMES_EXAMPLE.read_text().replace("= JIT_FRAMES_VERSION", "= 99"))
    assert "jit_plugin_frames is for version 99" in jitsnoop("check", "--plugin-dir",
                                                             "plugins").stderr


def test_probe_option_makes_perf_name_a_private_jit():
    counts = profile(Jit(program=TINYVM), ["add 0 one", "run 0 200", "add 0 two", "run 0 200"],
                     "--probe", LOAD)
    assert set(counts) == {"one", "two"} and min(counts.values()) >= 10


def test_plugin_words_its_own_events(example):
    events, _ = trace(["add 0 f", "bail 0 too\033hot", "free 0"], "--plugin-dir", "plugins")
    assert brief(events) == [("load", "f"), ("note", r"f bailed out: too\x1bhot"), ("unload", "f")]
    assert {event["runtime"] for event in events} == {"tinyvm"}


def test_installed_plugins_load_and_check_lists_them(prefix):
    plugin = build(prefix, f"{pkg_config(prefix, '--variable=plugindir')}/tinyvm.so")
    jit = Jit(program=TINYVM)
    jit("add 0 f")
    output = run(prefix / "bin/jitsnoop", "check", "-p", jit.pid).stdout
    assert re.search(rf"^plugin +{plugin}: tinyvm$", output, re.M)
    assert "tinyvm: TinyVM: earlier and new methods; 1 functions now" in output
    assert run(prefix / "bin/jitsnoop", "symbols", "-p", jit.pid).stdout.endswith(" f\n")
    assert not run(prefix / "bin/jitsnoop", "symbols", "--no-plugins", "-p", jit.pid).stdout


def test_whole_interface_is_exported(prefix):
    header = "".join(path.read_text() for path in prefix.glob("include/jitsnoop/*.h"))
    declared = set(re.findall(r"^\w[\w ]+ \*?(jit_\w+)\(", header, re.M))
    assert len(declared) > 15
    assert declared <= set(run("nm", "-D", "--defined-only", "-j", JITSNOOP).stdout.split())


def link_to_foreign_folder(plugin):
    os.mkdir("theirs")
    os.chown("theirs", NOBODY, NOBODY)
    plugin.symlink_to(Path(shutil.move(plugin, "theirs")).absolute())


MARKING = """#include <stdio.h>
__attribute__((constructor)) static void mark(void) { fopen("ran", "w"); }
"""


@pytest.mark.parametrize("edit, spoil, cause", [
    (("= JIT_INTERFACE_VERSION", "= 999"), None, "interface version 999"),
    (("jit_runtime jit_plugin", "jit_runtime other"), None, "defines no jit_plugin"),
    (None, lambda plugin: plugin.write_text("text"), "not an x86-64 shared object"),
    (None, lambda plugin: os.chown(plugin, NOBODY, 0), f"belongs to user {NOBODY}"),
    (None, lambda plugin: plugin.chmod(0o664), "other than root can write"),
    (None, lambda plugin: plugin.parent.chmod(0o1777), "other than root can write"),
    (None, lambda plugin: plugin.parent.parent.chmod(0o777), "other than root can write"),
    (None, link_to_foreign_folder, f"theirs belongs to user {NOBODY}"),
])
def test_refused_by_name_before_any_of_it_runs(prefix, edit, spoil, cause):
    plugin = build(prefix, source=MARKING + EXAMPLE.read_text().replace(*edit or ("", "")))
    if spoil:
        spoil(plugin)
    messages = jitsnoop("symbols", "--plugin-dir", "plugins", "-p", Jit().pid).stderr
    assert re.search(rf"the plugin {plugin} is refused: .*{cause}", messages)
    assert not Path("ran").exists()


def test_one_refusal_leaves_the_others(prefix):
    shutil.copy(build(prefix), "plugins/twin.so")
    build(prefix, "plugins/blind.so", EXAMPLE.read_text().replace("= detect", "= 0 ? detect : 0"))
    listed = re.findall(r"^plugin .*/(\w+)\.so: (.*)",
                        jitsnoop("check", "--plugin-dir", "plugins").stdout, re.M)
    assert listed == [
        ("blind", "refused: it needs a detect()"), ("tinyvm", "tinyvm"),
        ("twin", "refused: there is a runtime named tinyvm already; remove or rename it")]
    assert "missing" in jitsnoop("check", "--plugin-dir", "missing", status=1).stderr


@pytest.mark.also_in_guest
def test_probe_option_loads_moves_and_unloads():
    events, _ = trace(["add 0 f", "move 0 5", "free 5"], "--probe", LOAD,
                      "--probe", "tinyvm_moved:from=arg1,to=arg2",
                      "--probe", "tinyvm_released:free=arg1")
    assert brief(events) == [("load", "f"), ("move", "f"), ("unload", "f")]
    assert int(events[2]["start"], 16) == int(events[0]["start"], 16) + 5 * 16


@pytest.mark.parametrize("fields, size, name", [
    ("addr=+8(+0(arg1)),size=+24(+0(arg1)):u8,name=+0x10(+0(arg1))", 16, "function"),
    ("addr=+8(+0(arg1)),end=+8(arg1),name=arg2,namelen=arg3", 16, "func"),
    ("addr=+8(+0(arg1)),size=6,name=arg2,namelen=2", 6, "fu"),
])
def test_probe_option_follows_pointers(fields, size, name):
    jit = Jit(program=TINYVM)
    start = jit("0 3")
    [event], _ = trace(["add 3 function"], "--probe", f"tinyvm_published:{fields}", jit=jit)
    assert (event["start"], event["size"], event["name"]) == (hex(start), size, name)


def test_name_that_is_not_resident_is_read_later_only_if_constant():
    events, messages = trace(["literal 0", "add 1 stale", "shared 1"], "--probe", LOAD)
    assert brief(events) == [("load", "cold_literal"), ("load", "stale"), ("unload", "stale")]
    assert "2 reads failed in probes" in messages and "cannot be read" in messages


@pytest.mark.parametrize("spec, name", [
    (LOAD, "constant"),
    ("tinyvm_published:addr=+8(+0(arg1)),size=16,name=arg2,namelen=arg3", "cons"),
])
def test_name_in_another_file_is_read_later(spec, name):
    Path("name").write_text("constant")
    jit = Jit(program=TINYVM)
    observer = Observer("trace", "--json", "-e", "load", "--probe", spec, "-p", jit.pid)
    jit("mapped 0 name")
    assert brief(json_lines(observer.read_line())) == [("load", name)]
    assert "1 reads failed in probes" in observer.stop()


def test_probe_option_tells_of_mistakes():
    events, messages = trace(["add 0 f"], "--probe", "tinyvm_compild:free=arg1",
                             "--probe", "tinyvm_compiled:addr=arg1,end=arg2,name=arg3")
    assert not events
    assert "no file of the target defines tinyvm_compild" in messages
    assert "and the size 0; check --probe" in messages
    events, _ = trace(["add 0 f"], "--probe", "tinyvm_compiled:addr=+0(arg2),size=1,name=arg3")
    assert brief(events) == [("lost", None)]


@pytest.mark.parametrize("spec, message", [
    ("f", "write it as"), (":free=arg1", "write it as"), ("a::b:free=arg1", "mangled"),
    ("f:", "a load takes"), ("f:addr=arg1,name=arg2", "a load takes"),
    ("f:from=arg1,to=arg2,size=1", "a load takes"), ("f:adr=arg1", "'adr=arg1' is none of"),
    ("f:free=arg1,free=arg2", "twice"), ("f:free", "takes arg1"), ("f:free=arg7", "takes arg1"),
    ("f:free=arg12", "takes arg1"), ("f:free=+8(arg1", "takes arg1"), ("f:free=+8(9)", "takes"),
    ("f:free=0(0(0(0(arg1))))", "up to 3 loads"), ("f:free=+4294967296(arg1)", "takes arg1"),
])
def test_bad_probe_option(spec, message):
    assert message in jitsnoop("trace", "--probe", spec, "--", "true", status=2).stderr


def test_more_probes_than_there_is_room_for(prefix):
    probes = ",".join(f'{{ "tinyvm_compiled", .capture.fields[0].value.offsets = {{ {n} }} }}'
                      for n in range(8193))
    build(prefix, source=f"""
        #include <jitsnoop/plugin.h>
        static const struct jit_probe probes[] = {{ {probes} }};
        static enum jit_detection detect(struct jit_binary *binary)
        {{
            return jit_binary_symbol(binary, "tinyvm_compiled", NULL) ? JIT_ABSENT : JIT_PRESENT;
        }}
        const struct jit_runtime jit_plugin = {{ JIT_INTERFACE_VERSION, "many", probes, 8193,
                                                 detect }};""")
    _, messages = trace([], "--plugin-dir", "plugins")
    assert messages.count("warning") == 1 and "too many places are probed" in messages
