"""Saved memory images of a process, laid out as user/target/target.h describes."""
import contextlib
import os
import struct
import tempfile
from pathlib import Path

from harness import BUILD, run

PAGE = 4096
PAGES_AT_ONCE = 65536


def copy_pages(start, end, wanted_anyway, source, saved):
    for first in range(start // PAGE, end // PAGE, PAGES_AT_ONCE):
        count = min(PAGES_AT_ONCE, end // PAGE - first)
        entries = os.pread(source["pagemap"], count * 8, first * 8)
        os.pwrite(saved["pagemap"], entries, first * 8)
        for page, (entry,) in enumerate(struct.iter_unpack("<Q", entries), first):
            if wanted_anyway or entry >> 62:
                with contextlib.suppress(OSError):
                    os.pwrite(saved["mem"], os.pread(source["mem"], PAGE, page * PAGE), page * PAGE)


@contextlib.contextmanager
def saved_image(pid):
    """The process should be at rest. Only tmpfs takes a file as large as an address space."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder = Path(name)
        (folder / "map_files").mkdir()
        maps = Path(f"/proc/{pid}/maps").read_text()
        (folder / "maps").write_text(maps)
        source = {n: os.open(f"/proc/{pid}/{n}", os.O_RDONLY) for n in ("mem", "pagemap")}
        saved = {n: os.open(folder / n, os.O_WRONLY | os.O_CREAT) for n in source}
        for line in maps.splitlines():
            span, perms, _, _, _, *path = line.split(None, 5)
            start, end = (int(bound, 16) for bound in span.split("-"))
            is_file = bool(path) and os.path.isfile(path[0])
            if is_file:
                (folder / "map_files" / f"{start:x}-{end:x}").symlink_to(path[0])
            if "r" in perms and end < 1 << 56:
                copy_pages(start, end, is_file and "x" not in perms, source, saved)
        # Past its end, a read would look as if the process had ended.
        os.ftruncate(saved["mem"], (1 << 63) - 1)
        for fd in *source.values(), *saved.values():
            os.close(fd)
        yield folder


def walk_image(folder):
    """(start, size, name) of each function that the walkers find."""
    lines = run(BUILD / "tests/unit/walk_image", folder).stdout.splitlines()
    fields = (line.split(" ", 2) for line in lines)
    return {(int(start, 16), int(size, 16), name.rstrip()) for start, size, name in fields}
