"""The Node.js versions under test, their workloads, and V8's own perf map."""
import bisect
import contextlib
import os
import re
import struct
from pathlib import Path

from harness import CACHE, SOURCES, conda

VERSIONS = (20, 22, 24)
# These get the tests that tell versions apart.
NEWER = (25, 26)
# nodejs.org links V8 into the program, and its compiler inlines other functions than conda-forge's.
OFFICIAL = {"official22.0": 22, "official22": 22, "official24": 24}
# It makes what is compiled, and when, the same on a busy machine.
IN_STEP = "--no-concurrent-recompilation"
SCRIPTS = SOURCES / "node"
# The map does not tell what the collector has freed, so the heap is made too large to need one.
WRITE_OWN_MAP = ["--perf-basic-prof", "--no-logfile-per-isolate", "--initial-old-space-size=1000",
                 "--initial-heap-size=1000", "--no-memory-reducer", "--no-incremental-marking"]
ON_HEAP = r"(JS|Function|LazyCompile):(\^|o?[+*])|RegExp(:|\.[<>])|Stub:"
# The map also lists bytecode, and the builtins of the binary.
COMPILED = re.compile(ON_HEAP + r"|JS:.*-(liftoff|turbofan|none)$")


def node(version):
    return conda(f"node{version}", "node")


def typecheck(*arguments):
    """What follows `node` to run the TypeScript compiler; typecheck.js explains the arguments."""
    conda("typescript", "tsc")
    return [SCRIPTS / "typecheck.js", CACHE / "runtimes/typescript/lib/node_modules/typescript",
            *arguments]


def own_map(pid):
    """(start, size, name) of compiled code, oldest first. Wrappers go without their signature."""
    text = Path(f"/tmp/perf-{pid}.map").read_text(errors="replace")
    text = re.sub(r" (Stub:js-to-wasm|JS:wasm-to-js):\w*:\w*", r" \1", text)
    entries = re.findall(r"^(?:0x)?([0-9a-f]+) ([0-9a-f]+) (.*)$", text, re.M)
    return [(int(start, 16), int(size, 16), name) for start, size, name in entries
            if COMPILED.match(name)]


def not_overlaid(entries):
    ranges = []
    for start, size, name in reversed(entries):
        place = bisect.bisect(ranges, (start + size,))
        if not place or ranges[place - 1][1] <= start:
            ranges.insert(place, (start, start + size))
            yield start, size, name


def live_entries(pid, version):
    """V8 never retracts an entry. One is live while its Code object still points at it."""
    code_before_start, start_in_code = 8 if version == 20 else 24, 40 - 1
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        def word(address):
            with contextlib.suppress(OSError, OverflowError):
                return struct.unpack("<Q", os.pread(memory.fileno(), 8, address))[0]
            return 0

        def is_live(start, size, name):
            if version == 18:
                # Its Code objects hold their instructions. Deoptimised ones have lost their data.
                return word(start - 128 + 40) % 2 ** 32 == size and (
                    not name.startswith("Lazy") or word(word(start - 128 + 16) - 1 + 8))
            return word(word(start - code_before_start) + start_in_code) == start

        return {(start, size, name) for start, size, name in not_overlaid(own_map(pid))
                if not re.match(ON_HEAP, name) or is_live(start, size, name)}
