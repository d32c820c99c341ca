"""The Node.js versions under test, and their workloads."""
from harness import CACHE, SOURCES, conda

VERSIONS = (20, 22, 24)
SCRIPTS = SOURCES / "node"


def node(version):
    return conda(f"node{version}", "node")


def typecheck(*arguments):
    """What follows `node` to run the TypeScript compiler; typecheck.js explains the arguments."""
    conda("typescript", "tsc")
    return [SCRIPTS / "typecheck.js", CACHE / "runtimes/typescript/lib/node_modules/typescript",
            *arguments]
