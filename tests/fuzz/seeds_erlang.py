import struct

START = 0x7F0000001000


def record(layout, padding, name, *fields):
    return struct.pack(f"<{layout}H", *fields, len(name) + 1) + name + bytes(1 + padding)


def module():
    header = record("IIQII", 6, b"lists", 1, 0, START, 2, 256)
    prologue = record("III", 2, b"lists:map/2-CodeInfoPrologue", 0, 48, 0)
    function = record("III", 2, b"lists:map/2", 48, 256, 3)
    lines = b"".join(record("II", 2, b"lists.erl", start, 7) for start in (0, 60, 100))
    return header + prologue + function + lines


def write_seeds(folder):
    (folder / "module").write_bytes(module())
    (folder / "emulator").write_bytes(bytes(32))
