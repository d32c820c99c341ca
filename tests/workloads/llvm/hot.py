"""For numba: compiles `early` at once, and `late` when a line comes."""
import sys

import numba


@numba.njit
def early(n):
    total = 0.0
    for i in range(n):
        total += (total + i) ** 0.5
    return total


@numba.njit
def late(n):
    total = 1.0
    for i in range(n):
        total += (total * i) ** 0.5
    return total


early(1)
print("running", flush=True)
sys.stdin.readline()
early(60_000_000)
late(60_000_000)
print("done", flush=True)
sys.stdin.readline()
