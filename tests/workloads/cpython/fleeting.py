"""Runs functions that are freed at once, so that the next ones get their addresses.

The Nth is f<N> in the file f<N>.py. It calls from line N % 7 + 2, and call<N % 7>() calls it.
"""
import sys
import time

KINDS = 7
for kind in range(KINDS):
    exec(f"def call{kind}(function, seconds): function(spinner, seconds)", globals())


def spinner(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def run(number, seconds):
    text = f"def f{number}(spinner, seconds):" + "\n" * (number % KINDS + 1) + " spinner(seconds)"
    names = {}
    exec(compile(text, f"f{number}.py", "exec"), names)
    function = names.pop(f"f{number}")
    globals()[f"call{number % KINDS}"](function, seconds)
    return function


print("ready", flush=True)
input()
addresses = [id(run(number, 0.002).__code__) for number in range(1000, 1400)]
last = run(2000, 0.05)
print("done", len(addresses) - len(set(addresses)), flush=True)
sys.stdin.read()
