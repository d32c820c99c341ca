"""With "gaps", as Gaps.java, 50 calls deep. With "work", it unparses a module for ever."""
import argparse
import ast
import inspect
import sys
import time


def spin(nanos: int) -> int:
    last, lost = time.monotonic_ns(), 0
    end = last + nanos
    while (now := time.monotonic_ns()) < end:
        if now - last > 2000:
            lost += now - last
        last = now
    return lost


def down(depth: int, nanos: int) -> int:
    return down(depth - 1, nanos) + 1 if depth else spin(nanos)


if __name__ == "__main__":
    while sys.argv[1] == "work":
        ast.unparse(ast.parse(inspect.getsource(argparse)))
    for line in sys.stdin:
        print("lost", down(50, int(line) * 1000000), flush=True)
