"""Every test runs in a folder and a HOME of its own, and leaves no process behind."""
import fnmatch
import os

import pytest

import containers
import harness
from postgres import cluster, data  # noqa: F401


@pytest.fixture(autouse=True)
def private_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("JITDUMPDIR", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    yield
    harness.Process.end_all()


@pytest.fixture
def cgroup():
    with containers.Cgroup() as made:
        yield made


def is_thorough(item):
    lines = (harness.ROOT / "tests/thorough.txt").read_text().splitlines()
    return any(fnmatch.fnmatch(item.name, f"{name}[[]{glob}]")
               for name, *globs in map(str.split, lines) for glob in globs)


def pytest_itemcollected(item):
    if is_thorough(item):
        item.add_marker("thorough")


def pytest_collection_modifyitems(config, items):
    """Guest tests observe the whole machine, so nothing else may select them."""
    if not os.environ.get("JITSNOOP_GUEST"):
        theirs = [i for i in items if {"guest", "engines"} & {m.name for m in i.iter_markers()}]
        config.hook.pytest_deselected(items=theirs)
        items[:] = [i for i in items if i not in theirs]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"in CI a skipped test fails: {report.longrepr}"
