import struct

from harness import SOURCES, run


def string(text):
    return struct.pack("<Q", len(text)) + text


def write_seeds(folder):
    for number, flags in enumerate((["-gdwarf-4"], ["-gdwarf-5", "-ffunction-sections"],
                                    ["-mcmodel=large", "-fexceptions"])):
        run("clang-14", "-O1", "-c", *flags, SOURCES / "llvm/chain.c", "-o", folder / f"{number}.o")
    for version in 4, 5:
        run("clang-14", "-O2", "-c", f"-gdwarf-{version}", SOURCES / "llvm/inlined.c", "-o",
            folder / f"inlined-{version}.o")
    run("objcopy", "-O", "binary", "-j", ".eh_frame", folder / "0.o", folder / "eh_frame")
    (folder / "batch").write_bytes(
        struct.pack("<Q4I4Q", 1, 0, 0, 0, 0, 4096, 4096, 16, 0) + string(b"leaf")
        + struct.pack("<Q2I2QQ2I", 1, 2, 0, 4096, 1, 4096 + 0x40, 7, 0) + string(b"chain.c")
        + struct.pack("<2I4Q", 4, 80, 64, 8, 64, 0) + string(bytes(8)) + struct.pack("<Q", 8192))
