"""An interpreter with an executor, its side exit and a cold exit, and two trampolines."""
from fake_target import EXECUTABLE, FORK, PAGE, TICK, UNMAPPED, WALK, Memory, words

NAMES = ["py::Löffel.run:a.py", "py::<cold exit>", "py::early:a.py", "py::late:a.py"]
CODE_SECTIONS = {13: 34, 14: 39}
TRAMPOLINES = ["f30f1efa 4883ec08 ffd1 4883c408 c3", "55 4889e5 ffd1 5d c3"]
LOAD_OF_LIST = bytes.fromhex("488b87 10000000")
MACHINE_CODE = 0x100000


def text(memory, value):
    if value.isascii():
        return memory.put(words(0, 0, len(value), 0, 0x64) + value.encode())
    return memory.put(words(0, 0, len(value), 0, 0x28, 0, 0) + value.encode("utf-16-le"))


def executor(memory, page, code, *exits):
    return memory.put(words(1, 1, *[0] * 9, code, len(exits), PAGE, MACHINE_CODE + page * PAGE, 0)
                      + b"".join(words(0, each) for each in exits))


def add_executors(memory, minor):
    code = memory.put(words(1, 1, text(memory, "a.py"), text(memory, "Löffel.run"), 0, 0, 0))
    cold = executor(memory, 2, 0)
    first = executor(memory, 0, code, executor(memory, 1, 0, cold), 0)
    memory.set(code + 48, memory.put(words(1, first)))
    head = b"xdebugpy" + words(3 << 24 | minor << 16, 0, 0, 0, 384, 32, 0, 8)
    table = head.ljust(8 * CODE_SECTIONS[minor], b"\0") + words(0, 16, 0, 24, 32)
    interpreter = memory.put(words(0, 0, first))
    memory.define("_PyRuntime", memory.put(table.ljust(384, b"\0") + words(interpreter)))
    memory.define("_Py_Executors_InvalidateAll", memory.put(LOAD_OF_LIST))
    memory.define("PyCode_Type", 1)
    memory.define(".bss", cold, 1)
    for event in UNMAPPED, EXECUTABLE, TICK, WALK:
        memory.then(event, MACHINE_CODE, PAGE)


def add_trampolines(memory):
    early, late = (memory.put(bytes.fromhex(code).ljust(16, b"\0")) for code in TRAMPOLINES)
    memory.define("file", memory.string(f"{early:x} 10 py::early:a.py\n"))
    memory.hit(0, late, 16, blobs={2: (memory.string("py::late:a.py"), 13)})
    memory.then(FORK)
    memory.then(WALK)


def write_seeds(folder):
    for minor in CODE_SECTIONS:
        memory = Memory()
        memory.define("PyUnstable_WritePerfMapEntry")
        add_executors(memory, minor)
        add_trampolines(memory)
        memory.save(folder / f"3.{minor}")
