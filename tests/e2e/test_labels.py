"""JITs that cannot be asked for names: real perf shows their samples under a region label."""
import pytest

from harness import SOURCES, Observer, Process, conda, jit_counts, jitsnoop

HOT = SOURCES / "labels"
PHP = ["php", "-d", "opcache.enable_cli=1", "-d", "opcache.jit=tracing",
       "-d", "opcache.jit_buffer_size=16M", "-d", "opcache.file_update_protection=0"]
RUNTIMES = {
    "php": lambda: [*PHP, HOT / "hot.php"],
    "pypy": lambda: ["pypy3", HOT / "hot.py"],
    "yjit": lambda: [conda("ruby", "ruby"), "--yjit", HOT / "hot.rb"],
}


def assert_labelled(label):
    counts = jit_counts()
    labelled = sum(n for name, n in counts.items() if name.startswith(f"[jit {label}"))
    assert labelled > 100 and labelled >= 0.99 * sum(counts.values()), counts


@pytest.mark.parametrize("runtime,program,library", [
    ("php", "php", "opcache.so]"),
    ("pypy", "pypy3", "libpypy3"),
    pytest.param("yjit", "ruby]", "libruby.so.4]", marks=pytest.mark.conda),
])
def test_label(runtime, program, library):
    """Memory from before the attach has the program's name, and later memory its maker's."""
    target = Process(*RUNTIMES[runtime]())
    target.expect("running")
    observer = Observer("profile", "-p", target.pid, "-F", "2000")
    target.send("go")
    target.expect("done")
    observer.stop()
    assert_labelled(program)
    jitsnoop("profile", "-F", "2000", "--", *RUNTIMES[runtime](), input="go\nend\n")
    assert_labelled(library)


def test_pcre2():
    jitsnoop("profile", "-F", "2000", "--", "grep", "-cP", r"(\w+)\d+\1x",
             input=("ab1" * 40 + " x\n") * 3000, status=1)
    assert_labelled("libpcre2-8.so.0]")


@pytest.mark.conda
def test_wasmer():
    """It registers unwind tables, which give each function's bounds but no name."""
    jitsnoop("profile", "-F", "2000", "--", conda("wasmer", "wasmer"), "run", HOT / "hot.wat",
             "--invoke", "spin", 100_000_000)
    assert_labelled("function 0x")
