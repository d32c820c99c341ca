"""A frame of two pushes and each form of allocation, with and without a frame register."""
CODE = bytes.fromhex("55 4157 4883ec20 90 4883c420 415f 5d c3")
PUSHES = "03f0 0150"
PROLOGUES = ["0732", "0701 0400", "0711 20000000", "0803 0732", "080b 01000000 0732", "0864 0100"]


def write_seeds(folder):
    for number, prologue in enumerate(PROLOGUES):
        codes = bytes.fromhex(prologue + PUSHES)
        (folder / str(number)).write_bytes(bytes([1, 8, len(codes) // 2, 0x15]) + codes + 2 * CODE)
