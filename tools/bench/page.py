"""How fast the page answers in Chromium, on a profile of 100,000 distinct stacks."""
import random
from typing import Iterator

from browser import Browser
from harness import jitsnoop
from measure import Benchmark, row
from sample_files import START, Call, SampleFile, Thread

STACKS = 100000
FUNCTIONS = 20000
# Runs a script, and waits until the frame that shows its result has been drawn.
TIMED = """const done = arguments[0], start = performance.now();
           %s;
           requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)))"""
# Clicks one of the frames in view that are wide enough to have a label.
CLICK = """const boxes = graph.boxes.filter((box) => box.label && box.node !== graph.zoomed);
           const {x, y, width} = boxes[%d %% boxes.length];
           const corner = $('flames').getBoundingClientRect();
           $('flames').dispatchEvent(new MouseEvent(
               'click', {clientX: corner.x + x + width / 2, clientY: corner.y + y + 8}))"""


def write_page() -> None:
    """Each stack branches off an earlier one, above a trunk of 30 calls."""
    chance = random.Random(1)
    calls = [Call(f"void com.example.part{n % 50}.Class{n // 8}.method{n}(int)",
                  tier=chance.choice(["c1", "c2", "interpreter"]), runtime="hotspot")
             for n in range(FUNCTIONS)]
    stacks = [tuple(range(30))]
    known = set(stacks)
    while len(stacks) < STACKS:
        base = chance.choice(stacks)
        stack = base[:max(30, len(base) - chance.randrange(4))] + tuple(
            int(FUNCTIONS * chance.random() ** 3) for _ in range(chance.randint(1, 8)))
        if stack not in known:
            known.add(stack)
            stacks.append(stack)
    file = SampleFile()
    for n, stack in enumerate(stacks):
        file.add(START + n * 600 / STACKS, [calls[number] for number in stack],
                 thread=Thread(name=f"worker-{n % 16}", tid=100 + n % 16))
    file.write()
    jitsnoop("report", "--html", "page.html")


def page(rounds: int) -> Iterator[str]:
    write_page()
    browser = Browser(1920, 1080)

    def timed(script: str) -> float:
        return float(browser.driver.execute_async_script(TIMED % script))

    times: dict[str, list[float]] = {}
    try:
        for turn in range(rounds):
            browser.open("page.html")
            figures = {"opening": float(browser.evaluate(
                "return performance.getEntriesByType('navigation')[0].loadEventEnd"))}
            timed("")
            for action, script in [
                    ("zooming in", CLICK % (7 * turn)), ("zooming out", "$('reset-zoom').click()"),
                    ("a search", "address.set({search: 'method1'})"),
                    ("reversing", "address.set({search: '', view: 'reversed'})"),
                    ("zooming in, reversed", CLICK % (7 * turn)),
                    ("a new window", f"address.set({{view: '', zoom: '', "
                                     f"window: '{START}000-{START + 300}000'}})")]:
                figures[action] = timed(script)
            for action, milliseconds in figures.items():
                times.setdefault(action, []).append(milliseconds)
    finally:
        browser.close()
    for action, values in times.items():
        yield row(f"the page, with 100,000 distinct stacks: {action}", values,
                  "100" if "zooming" in action else "", " ms")


BENCHMARKS: dict[str, Benchmark] = {"page": (page, 9)}
