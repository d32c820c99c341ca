"""V8's unwind data, held against a disassembly of the code that it describes."""
import bisect
import collections
import re
import struct
from pathlib import Path

import pytest

from harness import Observer, Process, dump_records, run
from nodejs import NEWER, SCRIPTS, VERSIONS, node

CODE_LOAD, UNWINDING_INFO = 0, 4
RBP, RSP = 6, 7
AT_ENTRY, RBP_PUSHED, FRAMED = (RSP, 8), (RSP, 16), (RBP, 16)


def cfa_rules(eh_frame):
    """(offset, (register, distance)) for each change of the CFA in the only FDE."""
    fde = 4 + struct.unpack_from("<I", eh_frame)[0]
    data = iter(eh_frame[fde + 17:fde + 4 + struct.unpack_from("<I", eh_frame, fde)[0]])
    rules = [(0, AT_ENTRY)]
    offset = 0
    for op in data:
        count = 1 if op >> 6 == 2 else 0 if op >> 6 else {0: 0, 4: 4, 8: 1, 9: 2, 12: 2, 14: 1}[op]
        operands = bytes(next(data) for _ in range(count))
        offset += op & 63 if op >> 6 == 1 else int.from_bytes(operands, "little") if op == 4 else 0
        if op in (12, 14):
            rules.append((offset, tuple(operands) if op == 12 else (rules[-1][1][0], operands[0])))
    return rules


def functions(dump):
    rules = None
    for kind, _, body in dump_records(dump):
        if kind == UNWINDING_INFO:
            rules = cfa_rules(body[24:])
        elif kind == CODE_LOAD:
            size = struct.unpack_from("<Q", body, 24)[0]
            name, _, rest = body[40:].partition(b"\0")
            assert rules, name
            yield name.decode(), rest[len(rest) - size:], rules
            rules = None


def disassemble(codes):
    """(offset, next offset, text) for each one's instructions. Padding keeps them apart."""
    starts, image = [], b""
    for code in codes:
        starts.append(len(image))
        image += code + b"\x90" * 16
    Path("code").write_bytes(image)
    listing = run("objdump", "-D", "-w", "-b", "binary", "-m", "i386:x86-64", "code").stdout
    found = [[] for _ in codes]
    for address, raw, text in re.findall(r"^ *(\w+):\t([^\t]+)\t(.*)$", listing, re.M):
        index = bisect.bisect(starts, int(address, 16)) - 1
        offset = int(address, 16) - starts[index]
        found[index].append((offset, offset + len(raw.split()), " ".join(text.split())))
    return found


def expectations(instructions):
    """(offset, rule) where two instructions prove one. A table in the code can look like one."""
    for (_, _, before), (offset, end, text) in zip([(0, 0, "")] + instructions, instructions):
        if (before, text) == ("push %rbp", "mov %rsp,%rbp"):
            yield from ((offset - 1, AT_ENTRY), (offset, RBP_PUSHED), (end, FRAMED))
        elif (before, text) == ("mov %rbp,%rsp", "pop %rbp"):
            yield from ((offset, FRAMED), (end, AT_ENTRY))
        elif text.startswith("ret") and re.match("jg |push %r(9|10)$", before):
            yield offset, AT_ENTRY
        elif text.startswith("call") and before.startswith("mov"):
            yield end - 1, FRAMED


@pytest.mark.conda
@pytest.mark.parametrize("version,flags", [*((v, []) for v in (18, *VERSIONS, *NEWER)),
                                           (22, ["--no-short-builtin-calls"])])
def test_rules_agree_with_the_instructions(version, flags):
    target = Process(node(version), *flags, "--allow-natives-syntax", SCRIPTS / "kinds.js")
    target.expect("running")
    observer = Observer("record", "-p", target.pid)
    target.send("go")
    target.expect("done")
    observer.stop()
    found = [f for f in functions(f"jitsnoop.data/jit-{target.pid}.dump")
             if "jump-table" not in f[0] and (version > 18 or f[0] != "[jit v8 stub]")]
    checked = collections.Counter()
    for (name, _, rules), instructions in zip(found, disassemble([f[1] for f in found])):
        for offset, rule in expectations(instructions):
            assert [r for at, r in rules if at <= offset][-1] == rule, (name[:80], hex(offset))
            checked[rule] += 1
    assert min(checked[rule] for rule in (AT_ENTRY, RBP_PUSHED, FRAMED)) > 50
