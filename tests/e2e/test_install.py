"""make install, the manual page, the completion and the Debian package."""
import os
import re
import shutil
from pathlib import Path

import pytest

import debian_root
from harness import BUILD, JITSNOOP, ROOT, TESTJIT, jitsnoop, linked_files, make, run

COMMANDS = re.findall(r"^COMMAND\((\w+)", (ROOT / "user/commands/commands.def").read_text(), re.M)
STANDARD_OPTIONS = {"-?", "--help", "--usage", "-V", "--version"}
MAIN_JOB = """
    cd /root
    jitsnoop profile -- ./testjit 'add 0 hot_function' 'run 0 300'
    perf report --stdio --sort sym | grep hot_function
"""


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={path}")
    return path


def test_install_and_uninstall(tmp_path):
    staged = tmp_path / "a stage"
    places = [f"DESTDIR={staged}", "PREFIX=/opt/j"]
    make("install", *places, umask=0o077)
    prefix = staged / "opt/j"
    assert files_in(prefix) >= {
        "bin/jitsnoop", "include/jitsnoop/plugin.h", "include/jitsnoop/capture.h",
        "include/jitsnoop/frames.h", "include/jitsnoop/frame_list.h",
        "lib/jitsnoop/traceevent/plugin_jitsnoop.so", "lib/systemd/system/jitsnoop.service",
        "share/bash-completion/completions/jitsnoop", "share/man/man8/jitsnoop.8",
        "share/pkgconfig/jitsnoop.pc", "share/doc/jitsnoop/install.md",
        "lib/systemd/system/jitsnoop-serve.service"}
    assert all(path.stat().st_mode & 0o026 == 0o004 for path in staged.rglob("*"))
    for name in "lib/systemd/system/jitsnoop.service", "share/pkgconfig/jitsnoop.pc":
        text = (prefix / name).read_text()
        assert "=/opt/j" in text and str(staged) not in text
    assert run(prefix / "bin/jitsnoop", "--version").stdout == jitsnoop("--version").stdout

    (prefix / "lib/jitsnoop/plugins/theirs.so").touch()
    make("uninstall", *places)
    assert files_in(staged) == {"opt/j/lib/jitsnoop/plugins/theirs.so"}
    (prefix / "lib/jitsnoop/plugins/theirs.so").unlink()
    make("uninstall", *places)
    assert not list(staged.rglob("*jitsnoop*"))


def test_links_of_the_installed_manual(prefix):
    linked = linked_files(prefix.glob("share/doc/jitsnoop/*.md"))
    assert prefix / "include/jitsnoop/plugin.h" in linked
    assert [path for path in linked if not path.exists()] == []


def test_misspelt_group_of_packages():
    assert "packages.txt" in run(ROOT / "tools/install.sh", "build", "biuld", status=2).stderr


def options_in(lines):
    return {option for line in lines for option in re.findall(r"(?<![\w-])-[-\w?]+", line)}


def options_of(command):
    return options_in(re.findall(r"^ {2,6}(-\S+(?: -\S+)*)", jitsnoop(command, "--help").stdout,
                                 re.M))


def test_manual_page_agrees_with_help(prefix):
    result = run("man", "--warnings", "-l", prefix / "share/man/man8/jitsnoop.8",
                 env=os.environ | {"MANWIDTH": "1000"})
    assert not result.stderr and not re.search("@[A-Z]+@", result.stdout)
    _, *parts = re.split(r"^ {0,3}(\w.*)\n", result.stdout, flags=re.M)
    sections = dict(zip(parts[::2], parts[1::2]))

    def documented(section):
        return options_in(re.findall(r"^ {7}(-\S+(?: -\S+)*)", sections[section], re.M))

    assert {name for name in sections if name.islower()} == set(COMMANDS)
    assert options_in([sections["COMMANDS"]]) == STANDARD_OPTIONS
    for command in COMMANDS:
        shared = documented("TARGETS") if "TARGET" in sections[command] else set()
        assert documented(command) | shared == options_of(command) - STANDARD_OPTIONS, command


def complete(prefix, *words):
    script = f"""
        . /usr/share/bash-completion/bash_completion
        . {prefix}/share/bash-completion/completions/jitsnoop
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*" COMP_POINT=${{#COMP_LINE}}
        $(complete -p jitsnoop | cut -d ' ' -f 3) "$1" 2>/dev/null
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return set(run("bash", "-c", script, "bash", JITSNOOP, *words).stdout.split())


def test_completion_agrees_with_help(prefix):
    assert complete(prefix, "") == {*COMMANDS, "--help", "--version"}
    for command in COMMANDS:
        long_options = {option for option in options_of(command) if option.startswith("--")}
        assert complete(prefix, command, "--") == long_options, command
    for command, option, listed in ("top", "--sort", "takes"), ("trace", "-e", "there are"):
        message = jitsnoop(command, option, "x", status=2).stderr.splitlines()[0]
        words = set(re.findall(r"\w+", message.split(listed)[1])) - {"and", "or", "not", "x"}
        assert complete(prefix, command, option, "") == words


def test_completion_of_arguments(prefix):
    Path("a_folder").mkdir()
    Path("a_file").touch()
    assert complete(prefix, "record", "-o", "a_") == {"a_folder"}
    assert complete(prefix, "export", "--input", "a_") == {"a_folder", "a_file"}
    assert str(os.getpid()) in complete(prefix, "trace", "-p", "")
    assert complete(prefix, "trace", "-d", "") == set()
    assert complete(prefix, "record", "--sample", "--share") == {"--share-samples"}
    assert complete(prefix, "report", "--baseline", "a_") == {"a_folder"}
    assert "10m" in complete(prefix, "report", "--baseline-since", "")
    assert complete(prefix, "serve", "--token-file", "a_") == {"a_folder", "a_file"}
    assert "readelf" in complete(prefix, "trace", "--", "readel")


@pytest.fixture(scope="module")
def package():
    make("deb")
    [path] = (BUILD / "deb").glob("jitsnoop_*_amd64.deb")
    return path


@pytest.fixture
def root():
    root = debian_root.Root()
    shutil.copy(TESTJIT, root.path / "root")
    return root


def test_lintian_passes(package):
    run("lintian", "--allow-root", "--fail-on", "error,warning", package)


@pytest.mark.clean_debian
def test_package_runs_in_a_clean_debian(package, root):
    shutil.copy(package, root.path / "tmp")
    # perf would bring in some of the libraries, and hide a dependency that is missing.
    root(f"""apt-get install -qy --no-install-recommends /tmp/{package.name}
             jitsnoop record -- ./testjit 'add 0 f'
             jitsnoop symbols -i jitsnoop.data | grep ' f$'
             apt-get install -qy --no-install-recommends linux-perf
             {MAIN_JOB}
             test -e /lib/systemd/system/jitsnoop.service
             test -e /lib/systemd/system/jitsnoop-serve.service
             test -z "$(find /etc -name 'jitsnoop*.service')"
             dpkg --purge jitsnoop""")
    assert not list(root.path.glob("usr/**/*jitsnoop*"))


@pytest.mark.clean_debian
def test_clone_builds_and_runs_in_a_clean_debian(root):
    """The repository is made of the files as they are here, so uncommitted work is tested too."""
    git = ["git", f"--git-dir={Path.cwd()}/jitsnoop.git", "-c", "user.name=test",
           "-c", "user.email=test@invalid"]
    run(*git, "init", "--bare")
    run(*git, "--work-tree=.", "add", ".", cwd=ROOT)
    run(*git, "--work-tree=.", "commit", "-m", "Test", cwd=ROOT)
    shutil.copytree("jitsnoop.git", root.path / "srv/jitsnoop.git")
    root(f"""apt-get install -qy --no-install-recommends git linux-perf
             git clone file:///srv/jitsnoop.git checkout
             cd checkout
             tools/install.sh build
             make -j"$(nproc)" CFLAGS=-O0
             make install
             cd ..
             rm -r checkout /srv/jitsnoop.git
             {MAIN_JOB}""")
