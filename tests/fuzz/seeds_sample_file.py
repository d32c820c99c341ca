from sample_files import INLINED, START, Call, SampleFile, Thread


def write_seeds(folder):
    file = SampleFile()
    inlined = Call("JS:*f a.js:1:2", "JS:f", "turbofan", "a.js", "v8", line=3, flags=INLINED | 5)
    native = Call("[libc.so.6]", binary="/lib/libc.so.6", build_id="00ff", offset=4096, flags=2)
    file.add(START, [Call("[incomplete]", tier=None, flags=1 << 5), "main", inlined], 2)
    file.drop(3)
    file.add(START - 1, ["main", native], weight=2,
             thread=Thread("a", "b", "/c", "d", pod="e", namespace="f"))
    (folder / "records").write_bytes(file.records)
    file.end_block()
    file.add(START + 9000, ["main", "main"])
    (folder / "whole").write_bytes(file.content())
