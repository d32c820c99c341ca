"""Takes one order a line, and answers "done ORDER" with what the order returns."""
import _opcode
import json
import os
import random
import sys

ROUNDS = 6_000_000
LOOP = """
def {}(rounds):
    x = 0
    for i in range(rounds):
        if i & 1:
            x = (x + i) & 0xffff
        else:
            x = (x ^ i) & 0xfff
    return x
"""
functions = {}


def define(name, rounds):
    exec(compile(LOOP.format(name), "made.py", "exec"), functions)
    functions[name](rounds)


def spin(name):
    define(name, ROUNDS)


def again(name):
    functions[name](ROUNDS)


def many(prefix):
    for number in range(100):
        define(f"{prefix}{number}", 10_000)


def calls(name):
    """Goes through many trampolines in no fixed order, as one hot one may get no samples."""
    copies = []
    for _ in range(4000):
        exec(compile(f"def {name}(): pass", "made.py", "exec"), functions)
        copies.append(functions[name])
    for function in random.choices(copies, k=100_000) * 50:
        function()


def drop(name):
    """3.14 frees executors a hundred at a time."""
    del functions[name]
    many("filler")
    sys._clear_internal_caches()


def executors(_):
    """The machine code of each function's executors, as Python itself gives it."""
    found = []
    for name, function in functions.items():
        for offset in range(0, len(function.__code__.co_code) if name[0] != "_" else 0, 2):
            try:
                found.append((name, _opcode.get_executor(function.__code__, offset).get_jit_code()))
            except ValueError:
                pass
    return [(name, code.hex()) for name, code in found]


def pid(_):
    return os.getpid()


def fork(_):
    """The child takes the orders from now on."""
    if os.fork():
        os.wait()
    return os.getpid()


for line in sys.stdin:
    order, _, argument = line.strip().partition(" ")
    print("done", order, json.dumps(globals()[order](argument)), flush=True)
