"""For numba: each line of input runs work -> [blend] -> [scramble]. LLVM inlines those."""
import sys

import numba


@numba.njit(debug=True, forceinline=True, error_model="numpy")
def scramble(total, value):
    return total * 0x9e3779b1 // (value | 1)


@numba.njit(debug=True, forceinline=True)
def blend(total, value):
    return scramble(total + value, value ^ 5)


@numba.njit(debug=True)
def work(rounds):
    total = 1
    for i in range(rounds):
        total = blend(total, i)
    return total


work(1)
print("running", flush=True)
for _ in sys.stdin:
    print("done", work(40_000_000), flush=True)
