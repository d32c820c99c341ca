"""Writes a recording and a perf.data that are the same on every machine, from a made-up JIT."""
import json
import struct
from pathlib import Path

CODE, STACK, LIBRARY, KERNEL = 0x7f0000000000, 0x7ffc00000000, 0x550000000000, 0xffffffff81000000
CONTEXT_KERNEL, CONTEXT_USER = 2 ** 64 - 128, 2 ** 64 - 512
PID, CHILD, THREAD = 7, 8, 9
REPLACED_NS, FORKED_NS, END_NS = 3_000_000, 4_000_000, 6_000_000
DUMP_BYTES = 192

# Every function is 32 bytes, and its call returns to RETURN_AT. Each is (code, CFI, frame bytes).
RETURN_AT = 16
CALL = b"\xe8\0\0\0\0"
ROOT = (b"\x90" * 11 + CALL, b"\x07\x10", 0)  # its return address is undefined
SIZED = (b"\x48\x83\xec\x18" + b"\x90" * 7 + CALL, b"\x44\x0e\x20", 24)  # sub $24, %rsp
CHAINED = (b"\x55\x48\x89\xe5\x53\x48\x83\xec\x08" + b"\x90" * 4 + b"\xff\x50\x10", None, 16)
FUNCTIONS = [("main", 0, ROOT), ("Lexer::next(int)", 1, SIZED), ("a;b <c> & d", 1, SIZED),
             ("interpret", 2, CHAINED), ("no_rule", 0, CHAINED), ("old", 1, SIZED)]
CIE = bytes([20, 0, 0, 0, 0, 0, 0, 0, 1, *b"zR\0", 1, 0x78, 16, 1, 0x1b, 12, 7, 8, 0x90, 1, 0, 0])


def start_of(index):
    return CODE + 0x100 * index


def jitdump_record(kind, time_ns, body):
    return struct.pack("<2IQ", kind, 16 + len(body), time_ns) + body


def load(serial, time_ns, index, name, kind, shape):
    code, cfi, _ = shape
    records = b""
    if cfi:
        table = CIE + struct.pack("<2I2iB", 13 + len(cfi), 28, 0, 32, 0) + cfi + bytes(4)
        records = jitdump_record(4, time_ns, struct.pack("<3Q", len(table), 0, 0) + table)
    head = struct.pack("<2I4Q", PID, PID, start_of(index), start_of(index), 32, kind << 32 | serial)
    return records + jitdump_record(0, time_ns, head + name.encode() + b"\0" + code.ljust(32))


def write_recording(folder):
    life = {"time_ns": 200, "pid": PID, "life": 1}
    events = [{"format": "jitsnoop", "version": 1, "boot_id": "b", "time_ns": 100},
              {"event": "start", **life, "comm": "jit"}, {"event": "dump", **life},
              *({"event": "kind", "time_ns": 200, "id": n, "runtime": "toy", "tier": tier}
                for n, tier in enumerate(["baseline", "optimized", "interpreter"])),
              {"event": "region", **life, "start": hex(CODE), "size": 4096, "label": "[jit toy]"},
              {"event": "unload", **life, "time_ns": REPLACED_NS - 500_000,
               "start": hex(start_of(5)), "size": 32},
              {"event": "stop", "time_ns": END_NS}]
    loads = [load(n + 1, 300, n, *function) for n, function in enumerate(FUNCTIONS)]
    loads.append(load(9, REPLACED_NS, 5, "new", 1, SIZED))
    folder.mkdir()
    (folder / "timeline.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    (folder / f"jit-{PID}.dump").write_bytes(
        struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, PID, 0, 0) + b"".join(loads))


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def perf_record(kind, body, misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def side_record(kind, body, time_ns):
    return perf_record(kind, body + bytes(-len(body) % 8) + words(PID << 32 | PID, time_ns))


def build_stack(calls, leaf_offset):
    """Runs the calls. Gives the return addresses, the stack's words from the top, and rbp."""
    stack, returns, rbp = [], [], 0
    for depth, index in enumerate(calls):
        _, cfi, frame_bytes = FUNCTIONS[index][2]
        if depth == len(calls) - 1 and leaf_offset == 0:
            break
        if not cfi:
            stack.append(rbp)
            rbp = STACK - 8 * len(stack)
        stack += [0x1111] * (frame_bytes // 8)
        if depth < len(calls) - 1:
            returns.append(start_of(index) + RETURN_AT)
            stack.append(returns[-1])
    return returns[::-1], stack[::-1], rbp


def sample(number, with_dump):
    """Its number decides everything about it."""
    time_ns = 1_000_000 + number * 10_000
    calls = [0] + [1 + number * step // 7 % 5 for step in (3, 5, 11)][:number % 4]
    calls += [1] * 9 * (number % 41 == 0)
    leaf_offset = 0 if number % 5 == 0 else 12
    returns, stack, rbp = build_stack(calls, leaf_offset)
    ip = {0: LIBRARY + 64, 1: CODE + 0xf00, 2: 0x1234}.get(number % 37,
                                                           start_of(calls[-1]) + leaf_offset)
    pid = CHILD if time_ns > FORKED_NS and number % 9 == 0 else PID
    tid = THREAD if pid == PID and number % 13 == 0 else pid
    chain = [CONTEXT_KERNEL, KERNEL + 16, KERNEL + 4096] if number % 17 == 0 else []
    first = chain[1] if chain else ip
    chain += [] if with_dump else [CONTEXT_USER, ip, *returns]
    body = words(first, tid << 32 | pid, time_ns, len(chain), *chain)
    if with_dump:
        dump = words(*stack)[:DUMP_BYTES]
        body += words(2, rbp, STACK - 8 * len(stack), ip, DUMP_BYTES)
        body += dump.ljust(DUMP_BYTES, b"\0") + words(len(dump))
    return perf_record(9, body, misc=1 if first >= KERNEL else 2)


def write_perf_data(path, with_dumps):
    """In the format of a pipe: cpu-clock, on CLOCK_MONOTONIC."""
    fields = 0x27 | (0x3000 if with_dumps else 0)  # IP, TID, TIME, CALLCHAIN; REGS and STACK_USER
    flags = 1 << 18 | 1 << 25 | with_dumps << 22  # sample_id_all, use_clockid, no user chain
    attr = struct.pack("<2I5Q32xQIi32x", 1, 128, 0, 10_000, fields, 0, flags,
                       0x1c0 * with_dumps, DUMP_BYTES * with_dumps, 1)
    records = [perf_record(64, attr + words(1), misc=0),
               side_record(3, words(PID << 32 | PID) + b"jit\0", 0),
               side_record(3, words(THREAD << 32 | PID) + b"worker;1\0", 0),
               side_record(1, words(PID << 32 | PID, LIBRARY, 4096, 0) + b"/gone/libtoy.so\0", 0),
               side_record(7, words(PID << 32 | CHILD, PID << 32 | CHILD, FORKED_NS), FORKED_NS),
               *(sample(number, with_dumps) for number in range(400))]
    Path(path).write_bytes(b"PERFILE2" + words(16) + b"".join(records))
