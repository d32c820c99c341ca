"""--owner: the outputs are that user's, and root touches nothing of anyone else's for it."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import AS_NOBODY, TESTJIT, Jit, Observer, fails, jitsnoop, run

NOBODY = 65534
OWNER = ("--owner", "nobody")


@pytest.fixture(autouse=True)
def theirs(private_folder, monkeypatch):
    """The user's own folder. HOME stays root's."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, NOBODY, NOBODY)
        monkeypatch.chdir(folder)
        yield


def owners():
    return {(path.lstat().st_uid, path.lstat().st_gid) for path in Path().rglob("*")}


def observe(*argv):
    jit = Jit()
    jit("add 0 hot")
    observer = Observer(*argv, *OWNER, "-p", jit.pid)
    jit("run 0 100" if argv[0] == "profile" else "sweep 1 1")
    return observer.stop()


@pytest.mark.parametrize("sampler", ["bpf", "perf"])
def test_profile(sampler, tmp_path):
    for _ in range(2):
        messages = observe("profile", "--sampler", sampler, "--flamegraph", "f.svg", "--archive",
                           "a.tar.gz", "-F", "1000")
    assert owners() == {(NOBODY, NOBODY)} and Path("perf.data.old").exists()
    assert not list(tmp_path.iterdir()), "root's home"
    hint = messages.split("look further with: ")[1].split()
    assert "[.] hot" in run(*AS_NOBODY, *hint, "--stdio").stdout


def test_a_command_is_still_ended():
    jitsnoop("profile", *OWNER, "-d", "200ms", "--", "sleep", "1000")


def test_record_and_calls():
    observe("record")
    observe("calls", "-f", "hot", "--xray-log", "calls.log")
    assert owners() == {(NOBODY, NOBODY)} and Path("calls.log").exists()


def test_links_that_the_user_has_planted_give_nothing_away():
    observe("record")
    Path("secret").touch(0o600)
    Path("jitsnoop.data/jit-1.so").hardlink_to("secret")
    Path("jitsnoop.data/jit-2.so").symlink_to("../secret")
    observe("record", "--append")
    assert Path("secret").stat().st_uid == 0


def test_a_place_that_the_user_cannot_write_is_refused_at_once():
    os.mkdir("roots")
    fails("profile", *OWNER, "-o", "roots/perf.data", "--", TESTJIT, saying=["Permission denied"])
    assert not os.listdir("roots")


def test_an_unknown_user():
    fails("record", "--owner", "nobody-at-all", "--", "true", saying=["no user"], status=2)


def test_the_hint_under_sudo_names_the_option():
    env = os.environ | {"SUDO_UID": str(NOBODY), "SUDO_USER": "nobody"}
    hint = jitsnoop("profile", "--", "true", env=env).stderr.splitlines()[-1]
    assert "--owner nobody" in hint and hint.endswith(": sudo perf report -i perf.data")
