from harness import SOURCES, run

NAMES = ["drive", "blend", "scramble"]


def write_seeds(folder):
    """With -flto, entries refer to those of another unit."""
    for name, command, compression in (("gcc-4", ["gcc", "-gdwarf-4"], "none"),
                                       ("lto", ["gcc", "-gdwarf-5", "-flto"], "none"),
                                       ("clang-5", ["clang-14", "-gdwarf-5"], "none"),
                                       ("zlib", ["gcc", "-g"], "zlib"),
                                       ("zstd", ["gcc", "-g"], "zstd")):
        run(*command, "-O2", "-shared", "-fPIC", "-nostdlib", "-Wl,-Ttext=0x10000",
            SOURCES / "llvm/inlined.c", "-o", folder / name)
        run("objcopy", "--only-keep-debug", f"--compress-debug-sections={compression}",
            folder / name)
