"""Each line of input is an order and a number, and is answered with "done"."""
import gc
import sys

SOURCE = """
def made{0}(rounds):
    total = 0
    for i in range(rounds):
        total = (total * 31 + (i if i % 7 else {0})) % 65521
    return total
"""


def spin(rounds):
    total = 0
    for i in range(rounds):
        total = (total * 31 + (i if i % 3 else 1)) % 65521
    return total


def generate(number):
    """Nothing keeps it."""
    names = {}
    exec(compile(SOURCE.format(number), f"made{number}.py", "exec"), names)
    names[f"made{number}"](20_000_000)


def collect(_):
    for _ in range(3):
        gc.collect()


print("running", flush=True)
for line in sys.stdin:
    globals()[line.split()[0]](int(line.split()[1]))
    print("done", flush=True)
