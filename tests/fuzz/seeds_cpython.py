"""For each version a sample with Python frames, and the executors and trampolines that it has."""
import struct

from fake_target import EXECUTABLE, FORK, PAGE, TICK, UNMAPPED, WALK, Memory, digest, words

NAMES = ["py::Löffel.run:a.py", "py::<cold exit>", "py::early:a.py", "py::late:a.py",
         "py::inner:b.py b.py:13", "py::äußere:b.py b.py:10", "py::<module>:b.py b.py:0"]
# The offsets of a frame's code and mark, and of a code object's instructions.
OFFSETS = {11: (32, 68, 184), 12: (0, 70, 192), 13: (0, 70, 200), 14: (0, 74, 208)}
# From line 10: one unit there, one with no line, one a line on, and one two further.
LINE_TABLE = bytes.fromhex("8000 f8 d80000 e804")
# push %rbp; call 1f; pop %rbp; ret; 1: sub $8, %rsp; je 2f; lea 8(%rsp), %rsp; ret; 2: ud2
EXECUTOR = bytes.fromhex("55 e802000000 5d c3 4883ec08 7406 488d642408 c3 0f0b")
CODE_SECTIONS = {13: 34, 14: 39}
TRAMPOLINES = ["f30f1efa 4883ec08 ffd1 4883c408 c3", "55 4889e5 ffd1 5d c3"]
LOAD_OF_LIST = bytes.fromhex("488b87 10000000")
MACHINE_CODE = 0x100000


def text(memory, value, minor=14):
    wide = words(0) if minor == 11 else b""
    if value.isascii():
        return memory.put(words(0, 0, len(value), 0, 0x64) + wide + value.encode() + b"\0")
    return memory.put(words(0, 0, len(value), 0, 0x28, 0, 0) + 2 * wide + value.encode("utf-16-le"))


def add_runtime(memory, minor, first_executor):
    """An interpreter whose one thread has its state under the second pthread key."""
    thread = memory.put(bytes(160))
    descriptor = memory.put(words(0, 0, 1, thread).ljust(512, b"\0")) - 784
    memory.set(thread + (136 if minor == 12 else 152), descriptor)
    interpreter = memory.put(words(0, 0, first_executor or thread, *[thread] * 7))
    version = 3 << 24 | minor << 16 | 0xf0
    table = words(0, 0, 0, 0, 0, interpreter)
    if minor in CODE_SECTIONS:
        head = b"xdebugpy" + words(version, 0, 0, 0, 384, 32, 0, 8, 24)
        table = head.ljust(8 * CODE_SECTIONS[minor], b"\0") + words(0, 16, 0, 24, 32)
    memory.define("_PyRuntime", memory.put(table.ljust(384, b"\0") + words(interpreter)))
    memory.define("Py_Version", memory.put(words(version)))
    memory.define("_PyEval_EvalFrameDefault")


def add_sample(memory, minor):
    """Three calls in one run of the loop, under an executor. The outermost's code has gone."""
    code_at, mark_at, instructions_at = OFFSETS[minor]
    code_type = memory.put(words(0, 0, 0, memory.string("code")))
    file = text(memory, "b.py", minor)
    lines = memory.put(words(0, 0, len(LINE_TABLE), 0) + LINE_TABLE)
    stack = memory.put(bytes(32))

    def node(address, mark, name="", unit=0, references=1):
        parts = words(0, 0, 0, file, 0, text(memory, name, minor) if references else 0, lines)
        code = memory.put(words(references, code_type).ljust(68, b"\0")
                          + struct.pack("<II12x", 10, 10) + parts)
        frame = bytearray(80)
        struct.pack_into("<Q", frame, code_at, code)
        struct.pack_into("<Q", frame, 56, code + instructions_at + 2 * unit)
        frame[mark_at] = mark
        return words(address) + frame + parts + words(digest("b.py", name * name.isascii()))

    nodes = (node(8, 0, "inner", unit=3) + node(16, 0, "äußere")
             + node(24, minor == 11, "<module>", references=0) + (minor > 11) * node(stack, 3))
    memory.set(stack + 8 * (minor == 11), 8)
    frames = b"".join(
        words(0, sp, 0, sp + 32, 0, memory.string(name), memory.string(tier), runtime)
        for sp, name, tier, runtime in [(stack - 32, "py::f:b.py", "jit", memory.string("cpython")),
                                        (stack, "_PyEval_EvalFrameDefault", "native", 0),
                                        (stack + 32, "py::g:b.py", "trampoline", 0)])
    thread = words(0, 0, stack, *[0] * 18)
    for name, array in ("nodes", nodes), ("frames", frames), ("thread", thread):
        memory.define(name, memory.put(array), len(array))


def executor(memory, start, code, *exits):
    return memory.put(words(1, 1, *[0] * 9, code, len(exits), PAGE, start, 0)
                      + b"".join(words(0, each) for each in exits))


def add_executors(memory):
    """One with a side exit and a cold exit."""
    start = memory.put(EXECUTOR, PAGE)
    code = memory.put(words(1, 1, text(memory, "a.py"), text(memory, "Löffel.run"), 0, 0, 0))
    cold = executor(memory, MACHINE_CODE, 0)
    first = executor(memory, start, code, executor(memory, MACHINE_CODE + PAGE, 0, cold), 0)
    memory.set(code + 48, memory.put(words(1, first)))
    memory.define("_Py_Executors_InvalidateAll", memory.put(LOAD_OF_LIST))
    memory.define("PyCode_Type", 1)
    memory.define(".bss", cold, 1)
    for event in UNMAPPED, EXECUTABLE, TICK, WALK:
        memory.then(event, start, PAGE)
    return first


def add_trampolines(memory):
    memory.define("PyUnstable_WritePerfMapEntry")
    early, late = (memory.put(bytes.fromhex(code).ljust(16, b"\0")) for code in TRAMPOLINES)
    memory.define("file", memory.string(f"{early:x} 10 py::early:a.py\n"))
    memory.hit(0, late, 16, blobs={2: (memory.string("py::late:a.py"), 13)})
    memory.then(FORK)
    memory.then(WALK)


def write_seeds(folder):
    for minor in OFFSETS:
        memory = Memory()
        add_runtime(memory, minor, add_executors(memory) if minor in CODE_SECTIONS else 0)
        if minor > 11:
            add_trampolines(memory)
        add_sample(memory, minor)
        memory.save(folder / f"3.{minor}")
