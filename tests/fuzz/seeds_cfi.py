SEEDS = {
    "frame-pointer": "41 0e10 8602 43 0d06 48 0a 0c0708 41 0b",
    "interpreter": "0f03 7678 06 1010 02 7608 1006 02 7600 44 0910 00",
    "plt": "0f0b 7708 8000 3f 1a 3b 2a 33 24 22",
    "branch": "0f0b 7708 12 28 0300 2f 0100 16 96 1610 02 30 1f 0710",
    "section": "14000000 00000000 01 7a5200 01 78 10 01 1b 0c0708 9001 0000"
               "14000000 1c000000 e0ffffff 10000000 00 41 0e10 8602 0000",
}


def write_seeds(folder):
    for name, text in SEEDS.items():
        # The parity of the size picks the processor.
        for padding in 24, 25:
            (folder / f"{name}-{padding}").write_bytes(bytes.fromhex(text) + bytes(padding))
