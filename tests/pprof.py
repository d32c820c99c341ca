"""Reads a pprof file or URL with Debian's pprof."""
import collections
import os
import re

from harness import run

PPROF = "/usr/lib/go-1.19/pkg/tool/linux_amd64/pprof"
WHOLE = "-nodefraction=0", "-nodecount=1000000"
PROGRESS = "Fetching", "Please wait", "Saved", "Generating", "tagfocus:Interpreted"

Sample = collections.namedtuple("Sample", "count weight locations labels")
Location = collections.namedtuple("Location", "address mapping lines")
Mapping = collections.namedtuple("Mapping", "file build_id flags")
Line = collections.namedtuple("Line", "name file line")


def pprof(*argv):
    """It must not warn, as it does when it looks for symbols."""
    result = run(PPROF, *argv, env=os.environ | {"TZ": "UTC"})
    assert all(line.startswith(PROGRESS)
               for line in result.stderr.splitlines()), result.stderr
    return result.stdout


def top(source, *options):
    """Self and total nanoseconds, by what pprof calls the function or the line."""
    rows = re.findall(r"^ *(-?\d+)(?:ns)? +\S+% +\S+% +(-?\d+)(?:ns)? +\S+%  (.*?)"
                      r"(?: \((?:partial-)?inline\))?$",
                      pprof("-top", "-unit=ns", *WHOLE, *options, source), re.M)
    return {name: (int(own), int(total)) for own, total, name in rows}


class Raw:
    """All that a profile holds. Locations and their lines are innermost first."""

    def __init__(self, source):
        header, samples, locations, mappings = re.split(
            r"^(?:Samples:|Locations|Mappings)\n", pprof("-raw", source), flags=re.M)
        self.header = dict(re.findall(r"^(\w+): (.*)", header, re.M))
        self.types = samples.splitlines()[0].split()
        mappings = {number: Mapping(*rest) for number, *rest in re.findall(
            r"^(\d+): \S+ (.*) (\w*) (\S*)$", mappings, re.M)}
        locations = {
            number: Location(int(address, 16), mappings[mapping], tuple(
                Line(name, file, int(line))
                for name, file, line in re.findall(r" *(.*) (\S*):(\d+) s=0", lines)))
            for number, address, mapping, lines in re.findall(
                r"^ *(\d+): (0x\w+) M=(\d+) (.*(?:\n {12}.*)*)", locations, re.M)}
        self.samples = [
            Sample(int(count), int(weight), tuple(locations[number] for number in stack.split()),
                   dict(re.findall(r"([\w:]+):\[(.*?)\](?= |$)", labels, re.M)))
            for count, weight, stack, labels in re.findall(
                r"^ *(-?\d+) +(-?\d+): (.*)((?:\n {16}.*)*)", samples, re.M)]
