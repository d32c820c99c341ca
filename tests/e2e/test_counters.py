"""Snapshots of running programs, judged by their own runtime's file and by LLVM's tools."""
import os
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness import (TESTJIT, Jit, Observer, Process, conda, dump_loads, frozen, jitsnoop, run,
                     wait_until)
from llvm_profiles import (COUNTED, COVERAGE, FOLDER, FRONT_END, RELOCATED, Server, build,
                           build_id, build_plugin, calls, merge_as_told, merge_commands, profile,
                           profiles, resume, snapshot, stat_fields, states, wait_until_stopped)

MCDC = f"{COVERAGE} -fcoverage-mcdc"
BYTES = f"{COVERAGE} -mllvm -enable-single-byte-coverage"
ON_HEAP = "-fprofile-generate -mllvm -vp-static-alloc=false"
BOTH = [FRONT_END, "-fprofile-generate", f"{COVERAGE} -s", "-fprofile-generate -s -no-pie"]
BUILDS = [("clang-14", flags) for flags in BOTH + [
    ON_HEAP, "-fprofile-generate -fuse-ld=lld-14", f"{FRONT_END} -Wl,--build-id=none",
    "-fprofile-generate -g -mllvm -debug-info-correlate -mllvm -disable-vp",
]] + [("clang-19", flags) for flags in BOTH + [
    MCDC, BYTES, "-fprofile-generate -static",
    "-fprofile-generate -mllvm -pgo-temporal-instrumentation",
    f"{COVERAGE} -mllvm -profile-correlate=binary",
]]


def compare_with_runtime(process, raw_version):
    wait_until_stopped(process)
    messages = jitsnoop("counters", "-p", process.pid, "--once").stderr
    resume(process)
    assert profile().read_bytes() == Path("own.profraw").read_bytes()
    assert struct.unpack_from("<I", profile().read_bytes(), 8) == (raw_version,)
    assert f"raw version {raw_version} is read by LLVM" in messages
    return messages


def paused(program, **options):
    server = Server(program, "work 1237", "indirect 101", **options)
    server.send("pause")
    return server


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_snapshot_is_the_runtimes_own_file(compiler, flags):
    messages = compare_with_runtime(paused(build(flags, compiler)),
                                    {"clang-14": 8, "clang-19": 10}[compiler])
    assert ("hides a loop's counts" in messages) == ("-fprofile-generate" in flags)
    assert merge_commands(messages)[0].startswith(f"llvm-profdata-{compiler[-2:]} merge")


def test_vtable_values():
    Path("shapes.cc").write_text("""#include <csignal>
        struct A { virtual int f() { return 1; } }; struct B : A { int f() { return 2; } };
        int main() { A a; B b; A *volatile p[] = { &a, &b, &b };
                     for (int i = 0; i < 300; i++) p[i % 3]->f();
                     return raise(SIGSTOP); }""")
    run("clang++-19", "-O1", "-fprofile-generate", "-mllvm", "-enable-vtable-value-profiling",
        "shapes.cc", "-o", "shapes")
    process = Process("./shapes", env={"LLVM_PROFILE_FILE": "own.profraw"})
    compare_with_runtime(process, 10)
    shown = run("llvm-profdata-19", "show", "--all-functions", "--show-vtables", profile()).stdout
    assert re.search(r"_ZTV1B,\s+200", shown), shown


@pytest.mark.conda
@pytest.mark.parametrize("flags", ["-fprofile-generate", f"{MCDC} -s"])
@pytest.mark.parametrize("environment, raw_version", [("clang18", 9), ("clang23", 11)])
def test_other_raw_versions(environment, raw_version, flags):
    program = build(f"{flags} -std=gnu11 -ldl", conda(environment, "clang"))
    compare_with_runtime(paused(program), raw_version)


@pytest.mark.conda
@pytest.mark.parametrize("flags", ["-Cinstrument-coverage", "-Cinstrument-coverage -Cstrip=symbols",
                                   "-Cprofile-generate"])
def test_rustc(flags):
    run(conda("rust", "rustc"), "-O", "-Clinker=cc", *flags.split(), FOLDER / "counted.rs")
    compare_with_runtime(Process("./counted", env={"LLVM_PROFILE_FILE": "own.profraw"}), 10)
    shown = run(conda("rust", "llvm-profdata"), "show", "--all-functions", "--counts", profile())
    assert ("Function count: 1237" if "coverage" in flags else "1237") in shown.stdout


@pytest.mark.parametrize("compiler, flags", [("clang-14", ""), ("clang-19", "-s")])
def test_continuous_mode(compiler, flags):
    server = paused(build(f"{COVERAGE} {flags} {RELOCATED}", compiler), own_file="own%c.profraw")
    compare_with_runtime(server, {"clang-14": 8, "clang-19": 10}[compiler])
    assert calls(profile(), f"llvm-profdata-{compiler[-2:]}")["work"] == 1237


@pytest.mark.conda
def test_continuous_mode_with_the_bitmap_in_the_file():
    program = build(f"{MCDC} {RELOCATED} -std=gnu11 -ldl", conda("clang23", "clang"))
    compare_with_runtime(paused(program, own_file="own%c.profraw"), 11)


def test_processes_that_share_a_continuous_file_get_one_profile():
    server = Server(build(f"{FRONT_END} {RELOCATED}"), "work 100", own_file="own%c.profraw")
    server("fork")
    observer = Observer("counters", "-p", server.pid)
    server("work 11")
    server("child 7")
    server.kill()
    assert calls(merge_as_told(observer.finish()))["work"] == 118


@pytest.mark.parametrize("llvm", [14, 19])
def test_coverage_of_a_running_server(llvm):
    server = Server(build(MCDC if llvm == 19 else COVERAGE, f"clang-{llvm}"), "work 1237")
    merged = merge_as_told(jitsnoop("counters", "-p", server.pid, "--once").stderr)
    report = run(f"llvm-cov-{llvm}", "report", "--show-functions", "counted",
                 f"--instr-profile={merged}", FOLDER / "counted.c")
    assert not report.stderr
    regions = {line.split()[0]: line.split()[3] for line in report.stdout.splitlines()
               if line.endswith("%")}
    assert (regions["work"], regions["never_called"]) == ("100.00%", "0.00%")
    assert server("work 1") == server.pid and states() == ["running"]


@pytest.mark.parametrize("compiler", ["clang-14", "clang-19"])
@pytest.mark.parametrize("generate, use", [("-fprofile-generate", "-fprofile-use"),
                                           (FRONT_END, "-fprofile-instr-use")])
def test_clang_optimizes_with_a_snapshot(compiler, generate, use):
    server = Server(build(generate, compiler), "work 1237", "indirect 101")
    merged = merge_as_told(jitsnoop("counters", "-p", server.pid, "--once").stderr)
    result = run(compiler, "-O1", f"{use}={merged}", "-Wprofile-instr-missing", "-S",
                 "-emit-llvm", "-o", "-", FOLDER / "counted.c")
    assert not result.stderr
    assert '"function_entry_count", i64 1237' in result.stdout


def test_name_interval_signal_and_history():
    server = Server(COUNTED, "work 5")
    name = f"{build_id(COUNTED)}/{server.pid}-{stat_fields(server.pid)[19]}"
    observer = Observer("counters", "-p", server.pid, "--interval", 1000, "--keep", 2)
    assert profile() == Path(f"jitsnoop.data/counters/{name}.profraw")
    for total in 15, 25, 35:
        server("work 10")
        assert calls(snapshot(observer))["work"] == total
    assert calls(merge_as_told(observer.stop()))["work"] == 35
    history = sorted(Path("jitsnoop.data/counters-history").glob(f"{name}-*.profraw"))
    assert [calls(path)["work"] for path in history] == [25, 35]

    Observer("counters", "-p", server.pid, "--interval", 0.05)
    server("work 2")
    wait_until(lambda: calls(profile())["work"] == 37, "the next interval")
    assert Path("jitsnoop.data.old/counters-history").exists()


def test_delta_leaves_out_what_came_before():
    program = build(f"{FRONT_END} -mllvm -enable-value-profiling")
    server = Server(program, "work 1000", "indirect 50")
    observer = Observer("counters", "-p", server.pid, "--delta")
    for order in "work 30", "child 7", "indirect 4", "child 0":
        server(order)
    server.kill()
    messages = observer.finish()
    assert sorted(calls(path)["work"] for path in profiles()) == [0, 7, 30]
    assert "forked children" not in messages
    shown = run("llvm-profdata-14", "show", "--function=indirect", "--ic-targets",
                merge_as_told(messages)).stdout
    assert re.findall(r"(first|second),\s+(\d+)", shown) == [("second", "8"), ("first", "4")]


def test_forked_children_have_what_their_runtime_would_write():
    server = Server(COUNTED, "work 100")
    observer = Observer("counters", "-p", server.pid)
    server("spawn")
    child = server("fork")
    server("work 11")
    server("quit")
    assert "1 of the profiles are of forked children" in observer.stop()
    assert len(profiles()) == 2
    assert calls(profile(f"*/{child}-*")) == calls("own.profraw")
    assert calls("own.profraw")["work"] == 111


@pytest.mark.parametrize("flags", [FRONT_END, f"{FRONT_END} -s"])
def test_libraries_have_their_own_files(flags):
    plugin = build_plugin(flags)
    server = Server(COUNTED, f"load {plugin}", "plugin 41", "work 5")
    server.send("pause")
    wait_until_stopped(server)
    jitsnoop("counters", "-p", server.pid, "--once")
    resume(server)
    parts = [profile(f"{build_id(binary)}/*").read_bytes() for binary in (COUNTED, plugin)]
    assert Path("own.profraw").read_bytes() in (parts[0] + parts[1], parts[1] + parts[0])


def test_library_loaded_later_by_an_uninstrumented_program():
    plugin, server = build_plugin(), Server(build(""))
    observer = Observer("counters", "-p", server.pid)
    assert "-fprofile-instr-generate" in observer.messages
    server(f"load {plugin}")
    wait_until(profiles, "the library's first snapshot")
    for order in "plugin 41", "unload", f"load {plugin}", "plugin 2", "unload":
        server(order)
    server.kill()
    assert calls(merge_as_told(observer.finish()))["plugin_work"] == 43
    assert states() == ["final", "final"]


def test_a_library_that_came_and_went_while_the_loader_lagged_counts_once():
    plugin, server = build_plugin(), Server(build(""))
    observer = Observer("counters", "-p", server.pid)
    server(f"load {plugin}")
    wait_until(profiles, "the library's first snapshot")
    with frozen(observer.pid):
        for order in "plugin 41", "unload", f"load {plugin}", "plugin 2", "unload":
            server(order)
    wait_until(lambda: states()[:2] == ["final", "final"], "both unloads")
    server.kill()
    messages = observer.finish()
    assert calls(merge_as_told(messages))["plugin_work"] == 43
    assert states() == ["final", "final"] and "missed" not in messages, messages


def test_each_kind_of_profile_gets_its_own_merge_command():
    servers = [Server(), Server(build("-fprofile-generate", "clang-19"))]
    messages = jitsnoop("counters", "-p", ",".join(str(s.pid) for s in servers), "--once", "-o",
                        "a b").stderr
    for command in merge_commands(messages):
        run("sh", "-c", command)
    assert len(list(Path().glob("merged-?.profdata"))) == 2


def test_record_takes_counters_beside_the_dumps():
    server, jit = Server(COUNTED, "work 5"), Jit()
    observer = Observer("record", "-p", server.pid, "-p", jit.pid, "--counters", "--interval", 0.05)
    jit("add 0 compiled")
    server("work 10")
    wait_until(lambda: calls(profile())["work"] == 15, "the next interval")
    server("work 1")
    server.kill()
    assert calls(merge_as_told(observer.stop()))["work"] == 16
    assert [load.name for load in dump_loads(f"jitsnoop.data/jit-{jit.pid}.dump")] == ["compiled"]


def test_uninstrumented_target_is_told_the_flags():
    for target in ("-p", Jit().pid, "--once"), ("--", TESTJIT, "pid"):
        messages = jitsnoop("counters", *target, status=1).stderr
        for flag in FRONT_END, "-fcoverage-mapping", "-fprofile-generate", "-C instrument-coverage":
            assert flag in messages


@pytest.mark.parametrize("version", [7, 12])
def test_unknown_version_is_refused_by_number(version):
    Path("version.c").write_text(f"long __llvm_profile_raw_version = {version};")
    server = Server(build(f"{FRONT_END} version.c"))
    messages = jitsnoop("counters", "-p", server.pid, "--once", status=1).stderr
    assert f"raw profile version is {version}, and only 8 to 11 are known" in messages
    assert not profiles()


def test_deleted_binary():
    shutil.copy(COUNTED, "gone")
    server = Server("./gone", "work 5")
    os.unlink("gone")
    observer = Observer("counters", "-p", server.pid)
    server("work 4")
    server.popen.send_signal(signal.SIGTERM)
    observer.finish()
    assert calls(profile())["work"] == 9


def test_a_folder_of_other_counters_is_left_alone():
    Path("mine/counters").mkdir(parents=True)
    result = jitsnoop("counters", "-p", Server().pid, "--once", "-o", "mine", status=1)
    assert "holds other files" in result.stderr
    assert os.listdir("mine") == ["counters"]


def test_full_disk_is_reported():
    script = 'mount -t tmpfs -o size=4k tmpfs disk && "$@"'
    Path("disk").mkdir()
    observer = Observer("counters", "-o", "disk", "--", COUNTED, "work 1",
                        prefix=["unshare", "--mount", "sh", "-c", script, "sh"])
    assert "no space left" in observer.finish(1)


@pytest.mark.parametrize("argv", ["counters -p 1 --once --interval 1", "counters -p 1 --keep 0",
                                  "counters -p 1 --once --delta", "counters --once",
                                  "counters -p 1 --final-size 2G", "record -p 1 --delta"])
def test_usage_errors(argv):
    assert "--" in jitsnoop(*argv.replace("-p 1", f"-p {Jit().pid}").split(), status=2).stderr
    assert not Path("jitsnoop.data").exists()
