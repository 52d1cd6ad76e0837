"""--help, the man pages and the completion agree."""

import re

import pytest
from harness.processes import BUILD, SOURCE, mpirun, run

LULL = BUILD / "bin/lull"
COMMANDS = "exec submit work results retry status top wait trace jobs remove".split()


def options(help_text):
    return set(re.findall(r"--[a-z][a-z-]*", help_text.partition("Example")[0]))


def man(page):
    shown = run("man", "--warnings", "-l", SOURCE / "deploy/man" / page, env={"MANWIDTH": "1000"})
    assert shown.stderr == ""
    return shown.stdout


def complete(prefix, *words, env=None):
    script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_lull "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf "%s\\n" "${COMPREPLY[@]}"')
    return run("bash", "-c", script, prefix / "share/bash-completion/completions/lull", LULL, *words,
               env=env).stdout.splitlines()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_is_explained_and_completed(prefix, command):
    text = run(LULL, command, "--help").stdout
    assert re.search(rf"Examples:\n.*lull {command}", text)
    assert options(text) <= options(man("lull.1")) and f"\n   {command}\n" in man("lull.1")
    assert set(complete(prefix, command, "--")) == options(text)


def test_the_daemon_is_explained():
    assert options(run(BUILD / "bin/lulld", "--help").stdout) <= options(man("lulld.8"))


def test_commands_and_jobs_are_completed(prefix, broker):
    assert complete(prefix, "") == COMMANDS
    broker.member("create", "a $(b)")
    assert complete(prefix, "wait", "--job", "a", env=broker.env) == [r"a\ \$\(b\)"]


def test_one_version_everywhere():
    version = run(LULL, "--version").stdout.split()[1]
    for path, line in [("CHANGELOG.md", f"## {version}"), ("deploy/debian/changelog", f"lull ({version})"),
                       ("deploy/spack/packages/lull/package.py", f'version("{version}")')]:
        assert line in (SOURCE / path).read_text()


def test_exec_passes_arguments_as_they_are():
    words = ["[a,b]", "", "--report", "--", "-x"]
    assert run(*mpirun(1), LULL, "exec", "--spin=5", "printf", "%s|", *words).stdout == "|".join(words) + "|"
