"""Runs `health` on a target."""
from harness import Observer, json_lines, wait_until


class Health:
    def __init__(self, text, pid):
        rows = [row for row in json_lines(text) if row["pid"] == pid]
        self.figures, self.findings = rows[0], rows[1:]
        self.kinds = [finding["finding"] for finding in self.findings]


def watch(pid, until):
    """Calls `until`, which waits for the target to have done enough."""
    with open("health.json", "w+") as output:
        observer = Observer("health", "--json", "-d", "1h", "-p", pid, stdout=output)
        until()
        observer.stop()
        output.seek(0)
        return Health(output.read(), pid)


def watch_for(target, cpu_seconds):
    def until():
        end = target.cpu_seconds() + cpu_seconds
        wait_until(lambda: target.cpu_seconds() > end)
    return watch(target.pid, until)
