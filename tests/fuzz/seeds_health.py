import json

NAMES = ["int A.f(): null_check"]


def write_seeds(folder):
    heap = {"name": "CodeCache", "used_bytes": 3, "capacity_bytes": 4, "times_full": 1}
    giant = {"runtime": "hotspot", "name": "void A.g()", "bytes": 9000, "limit": 8000}
    deopt = {"event": "deopt", "runtime": "hotspot", "name": "int A.f()", "file": "A.java",
             "inlined_into": "void A.g()", "line": 3, "reason": "null_check"}
    lines = [{"event": "state", "comm": "java", "runtimes": ["hotspot"], "compiler": "stopped",
              "setting": "-Xint", "sees_deopts": True, "code_heaps": [heap], "code_bytes": 3,
              "oversized": [giant]},
             {"event": "counts", "compilations": {"c2": 2}, "repeated": 1, "unloaded": 1,
              "skipped_deopts": 1},
             *13 * [deopt], {"event": "end"}]
    (folder / "lines").write_text("".join(
        json.dumps({"time_ns": n * 10 ** 8, "pid": 7} | line, separators=(",", ":")) + "\n"
        for n, line in enumerate(lines, 1)))
