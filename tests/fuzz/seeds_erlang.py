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


def code():
    """A frame, a call into C, a jump by the table at the end, and an exception handler."""
    text = bytes.fromhex("4883ec10 4889e5 488d6380 ffd0 4889ec 488d0520000000 ff24f8"
                         "e800000000 7405 4883c410 c3 56 4883c418 42ff24e0")
    return text.ljust(0x37, b"\x90") + struct.pack("<2Q", START + 0x1a, START + 0x21)


def write_seeds(folder):
    (folder / "code").write_bytes(code())
    (folder / "module").write_bytes(module())
    (folder / "emulator").write_bytes(bytes(32))
