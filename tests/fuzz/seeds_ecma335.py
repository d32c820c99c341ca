"""A small assembly's metadata, made without a compiler: nested types and every kind of type."""
import struct

STRINGS = b"\0Outer\0Inner\0Space\0Run\0"
OUTER, INNER, SPACE, RUN = 1, 7, 13, 19
SIGNATURES = [
    bytes([0, 3, 1, 0x08, 0x1d, 0x0e, 0x10, 0x13, 0]),
    bytes([0x10, 1, 2, 0x1e, 0, 0x15, 0x12, 2 << 2, 2, 0x1c, 0x11, 2 << 2 | 1, 0x0f, 0x01]),
    bytes([0, 2, 0x1f, 5, 1, 0x14, 0x08, 2, 1, 0x81, 0, 1, 0, 0x1b, 0, 1, 1, 0x18]),
]


def rows(layout, *values):
    return [struct.pack("<" + layout, *row) for row in values]


def metadata():
    blobs, methods = b"\0", []
    for signature in SIGNATURES:
        methods.append((0, 0, 0, RUN, len(blobs), 1))
        blobs += bytes([len(signature)]) + signature
    tables = {
        0x01: rows("3H", (0, OUTER, SPACE), (1 << 2 | 3, INNER, 0)),
        0x02: rows("I5H", (1, OUTER, SPACE, 0, 1, 1), (2, INNER, 0, 0, 1, 3)),
        0x06: rows("I5H", *methods),
        0x29: rows("2H", (2, 1)),
    }
    header = struct.pack("<IBBBBQQ", 0, 2, 0, 0, 1, sum(1 << n for n in tables), 1 << 0x29)
    header += b"".join(struct.pack("<I", len(table)) for table in tables.values())
    streams = {b"#~\0\0": header + b"".join(b"".join(table) for table in tables.values()),
               b"#Strings\0\0\0\0": STRINGS, b"#Blob\0\0\0": blobs}
    root = struct.pack("<4sHHII4sHH", b"BSJB", 1, 1, 0, 4, b"v4", 0, len(streams))
    offset = len(root) + sum(8 + len(name) for name in streams)
    for name, stream in streams.items():
        root += struct.pack("<II", offset, len(stream)) + name
        offset += len(stream)
    return root + b"".join(streams.values())


def image(root):
    """Its one section has the same place in the file as in memory."""
    start = 512
    headers = struct.pack("<2s58xI4sHH12xHHH206xII8x", b"MZ", 64, b"PE", 0x14c, 1, 224, 0, 0x10b,
                          start, 72)
    headers += struct.pack("<8s4I16x", b".text", 72 + len(root), start, 72 + len(root), start)
    return headers.ljust(start, b"\0") + struct.pack("<4I56x", 72, 2, start + 72, len(root)) + root


def write_seeds(folder):
    (folder / "bare").write_bytes(metadata())
    (folder / "image").write_bytes(image(metadata()))
