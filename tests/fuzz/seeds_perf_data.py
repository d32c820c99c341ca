import subprocess

OPTIONS = {"plain": "-k mono", "dumps": "--call-graph dwarf,64 --buildid-mmap", "packed": "-z -g",
           "group": "-e {cpu-clock,page-faults}:S -R -d"}


def write_seeds(folder):
    for name, options in OPTIONS.items():
        record = ["perf", "record", "-q", "-N", "--no-bpf-event", "-F", "2000", *options.split()]
        command = ["--", "sh", "-c", "true & /bin/true"]
        subprocess.run([*record, "-o", folder / name, *command], check=True)
        with open(folder / f"{name}-pipe", "wb") as pipe:
            subprocess.run([*record, "-o", "-", *command], stdout=pipe, check=True)
