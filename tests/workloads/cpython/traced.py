"""Takes one order a line. Each writes Python's own stack traces to traces.txt, and spins there."""
import ast
import asyncio
import ctypes
import difflib
import gc
import io
import itertools
import os
import pickle
import pprint
import signal
import sys
import threading
import time
import tokenize
import tomllib

SOURCE = open(difflib.__file__).read()[:30000]
TOML = "".join(f'[t{n}]\nk = [{{a = 1.5, b = ["x", {n}]}}]\n' for n in range(200))
TURNS = (None,) * 5000
traces = open("traces.txt", "a", buffering=1)


def trace():
    frame, calls = sys._getframe(1), []
    while frame:
        code = frame.f_code
        calls.append(f"py::{code.co_qualname}:{code.co_filename}:{frame.f_lineno or 0}")
        frame = frame.f_back
    traces.write(";".join(reversed(calls)) + "\n")


def spinner(_, seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in TURNS:
            pass


def probe(seconds=0.06):
    spinner(trace(), seconds)
    return 0


def library():
    tree = ast.parse(SOURCE[:SOURCE.rindex("\n    def ")])
    yield
    text = ast.unparse(tree)
    yield
    list(tokenize.generate_tokens(io.StringIO(text).readline))
    yield
    list(difflib.ndiff(SOURCE.splitlines()[:60], text.splitlines()[:30]))
    yield
    pickle._loads(pickle._dumps(tree))
    yield
    pprint.pformat(tomllib.loads(TOML))


def interrupt(*_):
    probe(0.001)
    make_garbage()
    signal.setitimer(signal.ITIMER_REAL, 0.0005)


def make_garbage(numbers=itertools.count()):
    """Code objects, which are sampled too. Collecting them calls no Python code."""
    number = next(numbers)
    exec(compile(f"def junk{number}(): sum(range(3000))\njunk{number}()", f"junk{number}", "exec"),
         {})
    gc.collect(0)


def work(seconds):
    """The standard library, interrupted wherever it happens to be."""
    # The first round imports modules, whose code is freed too soon to have lines.
    list(library())
    end = time.thread_time() + float(seconds)
    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.0005)
    steps = (step for _ in itertools.count() for step in library())
    while time.thread_time() < end:
        next(steps)
    signal.signal(signal.SIGALRM, signal.SIG_IGN)


def numbers():
    yield probe()


def delegate():
    yield from numbers()


async def inner():
    await asyncio.sleep(0)
    probe()


async def outer():
    await asyncio.gather(inner())
    await inner()


class Größe:
    def __init__(self, is_warm):
        if is_warm:
            probe()


def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else probe(seconds)


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(a, b):
    return probe()


def kinds(_):
    """Each way to call a function."""
    thread = threading.Thread(target=probe)
    thread.start()
    thread.join()
    sum(delegate())
    for _ in delegate():
        pass
    asyncio.run(outer())
    for number in range(100):
        Größe(number == 99)
    descend(300, 0.06)
    ctypes.CDLL(None).qsort(ctypes.create_string_buffer(2), 2, 1, compare)


def fork(_):
    """The child takes the orders from now on."""
    if os.fork():
        os.wait()


def spin(seconds):
    probe(float(seconds))


def modules(_):
    """The code of each is freed as soon as it has run."""
    for _ in range(30):
        exec(compile("probe(0.005)", "brief.py", "exec"))


def recurse(depth):
    sys.setrecursionlimit(100_000)
    descend(int(depth), 1)


def through_numba(_):
    import numba

    @numba.njit
    def compiled(callback):
        return callback(0) + 1

    compiled(ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_long)(lambda _: probe(0.2)))


def take_orders():
    print("done starting", flush=True)
    for line in sys.stdin:
        order, _, argument = line.strip().partition(" ")
        globals()[order](argument)
        print("done", order, flush=True)


take_orders()
