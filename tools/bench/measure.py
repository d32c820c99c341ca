"""Paired rounds, their statistics, and what a process has used."""
import math
import re
import statistics
import time
from pathlib import Path
from typing import Callable, Iterator, Mapping, Sequence, TypeVar

T = TypeVar("T")
Benchmark = tuple[Callable[[int], Iterator[str]], int]


def alternate(variants: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
    """Runs each variant once a round. The order turns, so that drift hits all of them alike."""
    names = list(variants)
    results: dict[str, list[T]] = {name: [] for name in names}
    for turn in range(rounds):
        for offset in range(len(names)):
            name = names[(turn + offset) % len(names)]
            results[name].append(variants[name]())
    return results


def ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    return [a / b for a, b in zip(numerators, denominators)]


def row(measure: str, values: Sequence[float], aim: str = "", unit: str = "") -> str:
    """The interval of the median comes from order statistics; under six rounds it is the range."""
    ordered, count = sorted(values), len(values)
    low = 0
    while 2 * sum(math.comb(count, i) for i in range(low + 2)) <= 0.05 * 2**count:
        low += 1
    median, bounds = statistics.median(ordered), (ordered[low], ordered[-1 - low])
    digits = 3 if median < 2 else 1
    spread = f" [{bounds[0]:.{digits}f}, {bounds[1]:.{digits}f}]" if count > 1 else ""
    return f"| {measure} | {median:.{digits}f}{unit}{spread} | {count} | {aim} |"


def cpu_seconds(pid: int) -> float:
    """Of all its threads, past ones too."""
    return time.clock_gettime(~pid << 3 | 2)


def status_kib(pid: int, field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def seconds(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start
