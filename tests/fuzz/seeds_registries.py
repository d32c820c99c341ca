"""One small process for each list of objects."""
import struct
import zlib

import seeds_erlang
from fake_target import BASE, DATA_PROT, FORK, WALK, Memory, words
from harness import run

NAMES = ["[jit function 0x40050]", "[jit function 0x40060]", "deform_0_1", "evalexpr_0_0",
         "julia_sum_1", "listed", "lists:map/2", "lists:map/2-CodeInfoPrologue"]
REGISTER, UNREGISTER = 1, 2
CIE = bytes.fromhex("14000000 00000000 01 7a5200 01 78 10 01 1b 0c0708 9001 0000")


def elf_object(folder, function):
    path = folder / "object"
    run("cc", "-O1", "-c", "-xc", "-", "-o", path, input=f"int {function}(int n) {{ return n; }}")
    run("objcopy", f"--change-section-address=.text={BASE}", path)
    image = path.read_bytes()
    path.unlink()
    return image


def gdb_list(symfile, *symbols):
    memory = Memory()
    blob = memory.put(symfile), len(symfile)
    entry = memory.put(words(memory.put(words(0, 0, *blob)), 0, *blob))
    memory.define("__jit_debug_descriptor", memory.put(words(1, 0, entry)))
    for symbol in symbols:
        memory.define(symbol)
    memory.hit(0, UNREGISTER, blobs={0: blob})
    memory.hit(0, REGISTER, blobs={0: blob})
    return memory


def erlang():
    memory = gdb_list(seeds_erlang.module(), "beamasm_purge_module")
    memory.hit(1, seeds_erlang.START)
    memory.then(WALK)
    return memory


def julia(image):
    memory, packed = Memory(), zlib.compress(image)
    blob = memory.put(image), len(image)
    leaf = memory.put(words(0, 0, 0, 0, BASE, memory.put(words(*blob, 0, 0)), 16))
    record = memory.put(words(memory.put(packed), len(packed), 0, len(image)))
    root = memory.put(words(0, 0, leaf, 0, BASE, record, 16))
    memory.define("_ZL13DebugRegistry", memory.put(words(memory.put(words(0, 0, root, 0, 0, 2)))))
    memory.define("_ZN20JITDebugInfoRegistry17registerJITObjectE*")
    memory.hit(0, blobs={0: blob})
    return memory


def eh_frame(memory, *starts):
    address, table = memory.put(b""), CIE
    for start in starts:
        table += struct.pack("<2IiI8s", 20, len(table) + 4, start - address - len(table) - 8, 16,
                             bytes.fromhex("00 41 0e10"))
    return memory.put(table + bytes(4)), len(table)


def libgcc_and_orc():
    """One frame is in libgcc's old list, sorted, and one in its new tree."""
    memory = Memory()
    code = memory.put(b"\x90" * 48)
    listed, in_tree = eh_frame(memory, code, code + 16), eh_frame(memory, code + 32)
    leaf = memory.put(words(0, 1 << 32 | 1, code, 16, memory.put(words(1, 0, 0, in_tree[0], 0, 0))))
    roots = words(memory.put(words(1, 0, 0, memory.put(words(listed[0])), 1, 0)),
                  memory.put(words(0, 1, 0, leaf)))
    memory.define(".bss", memory.put(roots), len(roots))
    memory.put(words(memory.put(words(12, 1) + b"evalexpr_0_0\0"), code) + b"\0\x20\x3f")
    for symbol in ("__register_frame", "_ZN4llvm14RuntimeDyldELF10loadObjectE*",
                   "_ZN4llvm3orc16ExecutionSessionC*"):
        memory.define(symbol)
    memory.map(BASE, len(memory.bytes), DATA_PROT)
    batch = (struct.pack("<Q4I5Q", 1, 0, 0, 0, 0, code, code, 16, 0, 6) + b"listed"
             + struct.pack("<Q2I6Q", 0, 4, 80, listed[1], 0, 0, 0, 0, listed[0]))
    memory.then(FORK)
    memory.hit(5, listed[0])
    memory.hit(3, blobs={0: (memory.put(batch), len(batch))})
    for probe in 2, 4:
        memory.hit(probe, in_tree[0], blobs={0: in_tree, 1: (code, 48)})
    memory.then(WALK)
    return memory


def write_seeds(folder):
    gdb_list(elf_object(folder, "listed"), "__jit_debug_register_code").save(folder / "gdb")
    erlang().save(folder / "erlang")
    julia(elf_object(folder, "julia_sum_1")).save(folder / "julia")
    libgcc_and_orc().save(folder / "llvm")
