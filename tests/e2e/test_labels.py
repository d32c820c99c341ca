"""JITs that cannot be asked for names: real perf shows their samples under a region label."""
import pytest

from harness import SOURCES, Observer, Process, conda, jit_counts, jitsnoop

HOT = SOURCES / "labels"


def assert_labelled(label):
    counts = jit_counts()
    labelled = sum(n for name, n in counts.items() if name.startswith(f"[jit {label}"))
    assert labelled > 100 and labelled >= 0.99 * sum(counts.values()), counts


def test_the_function_jit_of_php():
    """Memory from before the attach has the program's name, and later memory its maker's."""
    command = ["php", "-dopcache.enable_cli=1", "-dopcache.jit=function",
               "-dopcache.jit_buffer_size=16M", "-dopcache.file_update_protection=0",
               HOT / "hot.php"]
    target = Process(*command)
    target.expect("running")
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    target.send("go")
    target.expect("done")
    observer.stop()
    assert_labelled("php")
    jitsnoop("profile", "-F", "2000", "--", *command, input="go\nend\n")
    assert_labelled("opcache.so]")


def test_pcre2():
    jitsnoop("profile", "-F", "2000", "--", "grep", "-cP", r"(\w+)\d+\1x",
             input=("ab1" * 40 + " x\n") * 12000, status=1)
    assert_labelled("libpcre2-8.so.0]")


@pytest.mark.conda
def test_wasmer():
    """It registers unwind tables, which give each function's bounds but no name."""
    jitsnoop("profile", "-F", "2000", "--", conda("wasmer", "wasmer"), "run", HOT / "hot.wat",
             "--invoke", "spin", 100_000_000)
    assert_labelled("function 0x")
