import struct


def record(kind, body):
    return struct.pack("<IIQ", kind, 16 + len(body), 1) + body


def write_seeds(folder):
    lines = struct.pack("<QQ", 4096, 2) + b"".join(
        struct.pack("<QII", 4096 + n, 7 + n, 0) + file + b"\0"
        for n, file in enumerate((b"a.c", b"\xff")))
    frame = bytes.fromhex("1400000000000000017a5200017810011b0c070890010000"
                          "140000001c000000d8ffffff0400000000410e1000000000")
    (folder / "dump").write_bytes(
        struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 1, 0) + record(2, lines)
        + record(4, struct.pack("<3Q", len(frame), 0, 0) + frame)
        + record(0, struct.pack("<2I4Q", 1, 1, 4096, 4096, 4, 1) + b"leaf\0\x90\x90\x90\xc3")
        + record(1, struct.pack("<2I5Q", 1, 1, 8192, 4096, 8192, 4, 1)) + record(3, b""))
