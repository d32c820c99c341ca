from harness import run

SOURCE = """
namespace work {
template <class T> __attribute__((noinline)) T leaf(T n) { return n + 1; }
long tail(long n) { return leaf(n * 2); }
}
"""


def write_seeds(folder):
    run("clang-14", "-xc++", "-", "-O1", "-fxray-instrument", "-fxray-instruction-threshold=1",
        "-fnoxray-link-deps", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro",
        "-o", folder / "library", input=SOURCE)
