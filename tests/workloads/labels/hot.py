import sys


def spin(rounds):
    total = 0
    for i in range(rounds):
        total = (total * 31 + i) % 65521
    return total


spin(100000)
print("running", flush=True)
sys.stdin.readline()
spin(60000000)
print("done", flush=True)
sys.stdin.readline()
