"""Deno, whose V8 has no symbols. The oracle is V8's own perf map."""
import os
import re
from pathlib import Path

import pytest

from harness import (Observer, Process, conda, final_names, jit_counts, jitsnoop, named_share,
                     symbols, wait_until)
from nodejs import WRITE_OWN_MAP, live_entries, own_map, typecheck
from stacks import folded

pytestmark = pytest.mark.conda


def start(*argv, flags=(), deno=None):
    target = Process(deno or conda("deno", "deno"), "run", "--allow-read", "--allow-env",
                     "--allow-sys", "--no-remote", "--unstable-detect-cjs",
                     *[f"--v8-flags={','.join(flags)}"] * bool(flags), *argv,
                     env=os.environ | {"DENO_DIR": "cache", "DENO_NO_UPDATE_CHECK": "1"})
    target.expect("running")
    return target


def test_the_walk_matches_the_own_map():
    target = start(*typecheck(10, 1, "--pause"), flags=WRITE_OWN_MAP)
    try:
        ours = {(int(f["start"], 16), f["size"], f["name"]) for f in symbols("-p", target.pid)}
        theirs = {entry for entry in live_entries(target.pid, 26) if "wasm" not in entry[2]}
        places = {entry[:2]: entry for entry in own_map(target.pid)}
    finally:
        Path(f"/tmp/perf-{target.pid}.map").unlink()
    print(f"{len(theirs & ours)} of {len(theirs)} match")
    assert len(theirs) > 2000 and len(theirs - ours) <= 0.005 * len(theirs), list(theirs - ours)[:9]
    assert not [f for f in ours if places.get(f[:2], f) != f and not f[2].startswith("[jit ")]


def test_perf_names_the_typescript_compiler_and_reaches_the_root():
    target = start(*typecheck(10, 8, "--pause"))
    observer = Observer("profile", "-p", target.pid, "-F", "999", "--folded", "stacks.folded",
                        "--interval", "0.1")
    target.send("go")
    target.expect("done")
    # What is compiled after the last walk has no name.
    wait_until(lambda: {f["name"] for f in symbols("-p", target.pid, "JS:*")}
               <= final_names(target.pid, "perf.data.jit"))
    messages = observer.stop()
    assert "V8 14.9 in deno" in jitsnoop("check", "-p", target.pid).stdout
    target.kill()
    whole = float(re.search(r"([\d.]+)% of those in JIT code", messages)[1])
    print(f"{named_share():.2%} named, {whole}% whole")
    assert "warning" not in messages and named_share() >= 0.97 and whole >= 95
    assert any(name.startswith("JS:~") for stack in folded() for name in stack)


def test_another_version_gets_one_warning_and_labels():
    Path("deno").write_bytes(conda("deno", "deno").read_bytes().replace(b"14.9.207", b"15.1.207",
                                                                        1))
    Path("deno").chmod(0o755)
    target = start(*typecheck(10, 1, "--pause"), deno="./deno")
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    target.send("go")
    target.expect("done")
    messages = observer.stop()
    assert messages.count("warning") == 1 and "V8 15.1 in deno is unknown" in messages
    assert jit_counts() and all(name.startswith("[jit ") for name in jit_counts())
