"""Small instrumented files whose addresses equal their offsets, so that they serve as memory."""
import subprocess

SOURCE = r"""
#define IN(name) __attribute__((section("__llvm_prf_" name), used))
struct node { long value, count; struct node *next; };
IN("vnds") struct node nodes[2] = { { 1, 5, &nodes[1] }, { 2, 7, &nodes[0] } };
IN("vals") struct node *heads[3] = { &nodes[0], 0, &nodes[1] };
IN("cnts") long counters[3] = { 1, 2, 3 };
#if VERSION > 8
IN("bits") char bits[3] = { 1 };
#endif
IN("names") char names[] = "names";
IN("data") struct { long before[WORDS]; void *values; int count; short sites[2]; char end[TAIL]; }
    __attribute__((packed)) record = { { 11, 12 }, heads, 3, { 2, 1 } };
long __llvm_profile_raw_version = VERSION;
__asm__(".text; movabs $0xff6c70726f667281, %rax; ret; mov __llvm_profile_raw_version(%rip), %rax;"
        ".fill 128, 1, 0xc3");
"""


def write_seeds(folder):
    for version, words, tail in (8, 4, 0), (9, 5, 8), (10, 5, 8), (11, 6, 8):
        subprocess.run(["gcc", "-xc", "-", f"-DVERSION={version}", f"-DWORDS={words}",
                        f"-DTAIL={tail}", "-nostdlib", "-static",
                        "-Wl,-N,-Ttext-segment=0,-e0,--no-warn-rwx-segments",
                        *(["-s"] if version % 2 else []), "-o", folder / f"v{version}"],
                       input=SOURCE.encode(), check=True)
