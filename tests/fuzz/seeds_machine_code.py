import struct

CODE = {
    "x86-64": "55 4889e5 4883ec20 488b0510000000 0f8405000000 e800000000 c9 c3 41ffd3 ffe0",
    "arm64": "3f2303d5 fd7bbfa9 fd030091 60003fd6 00000090 000440f9 400000b4 00000094 fd7bc1a8"
             "c0035fd6",
    "arm64-interpreter": "ff4301d1 fd7b04a9 fd030191 ff3703a9 a9835ff8 bf030091 fd7bc1a8 3f010091"
                         "c0035fd6",
}


def write_seeds(folder):
    for name, code in CODE.items():
        for kind in range(6):
            shape = struct.pack("5I", kind, 0 if kind % 2 else 48, 8, 24, 32)
            (folder / f"{name}-{kind}").write_bytes(shape + bytes.fromhex(code))
