"""Runs the comparisons and prints a Markdown table. The targets come from the tests' harness."""
import argparse
import os
import tempfile

import breakpoints
import bystander
import deopts
import exporting
import history
import observer
import overhead
import page
import sampling
import startup
from harness import Process

BENCHMARKS = {**overhead.BENCHMARKS, **observer.BENCHMARKS, **bystander.BENCHMARKS,
              **exporting.BENCHMARKS, **sampling.BENCHMARKS, **history.BENCHMARKS,
              **page.BENCHMARKS, **deopts.BENCHMARKS, **startup.BENCHMARKS,
              **breakpoints.BENCHMARKS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="some of: " + " ".join(BENCHMARKS))
    parser.add_argument("--pairs", type=int, help="rounds of each, in place of its own number")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")

    print("| Measure | Median [95% interval] | Rounds | Aim |\n|---|---|---|---|", flush=True)
    for name in options.names or BENCHMARKS:
        function, rounds = BENCHMARKS[name]
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ.update(HOME=folder, JITDUMPDIR=folder)
            try:
                for row in function(options.pairs or rounds):
                    print(row, flush=True)
            finally:
                Process.end_all()
                os.chdir("/")


if __name__ == "__main__":
    main()
