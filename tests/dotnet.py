"""Builds and starts the .NET workload, with no package manager and no use of the network."""
import json
import os

from harness import CACHE, SOURCES, Process, run

QUIET = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_SKIP_FIRST_TIME_EXPERIENCE": "1",
         "DOTNET_NOLOGO": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


def root(version):
    path = CACHE / "runtimes" / f"dotnet{version}" / "lib" / "dotnet"
    assert path.exists(), f"{path} is missing: run tools/install.sh conda"
    return path


def build(folder):
    """An assembly for .NET 8, which later versions run too."""
    [compiler] = root(8).glob("sdk/*/Roslyn/bincore/csc.dll")
    references = root(8).glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll")
    run(root(8) / "dotnet", compiler, "-nologo", "-noconfig", "-optimize",
        f"-out:{folder}/work.dll", *(f"-r:{path}" for path in references),
        SOURCES / "dotnet/Work.cs", env=environment())
    (folder / "work.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
        "rollForward": "Major",
        "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}))
    return folder / "work.dll"


def environment(**settings):
    """A runtime that is killed leaves its diagnostic sockets in TMPDIR."""
    return {**os.environ, **QUIET, "TMPDIR": os.getcwd(),
            **{f"DOTNET_{name}": str(value) for name, value in settings.items()}}


def give(process, *orders):
    for order in orders:
        process.send(order)
        process.expect(f"done {order}")


def start(dotnet_root, assembly, *orders, **settings):
    process = Process(dotnet_root / "dotnet", assembly, env=environment(**settings))
    give(process, *orders)
    return process
