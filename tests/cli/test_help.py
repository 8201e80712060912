"""Help, the version, and what a mistyped command line is told."""

import re
import shlex

import pytest
from program import isas, refusal, run
from screen import on_terminal


def test_every_command_has_help_with_examples_that_parse():
    commands = set(re.findall(r"^  lockstep ([a-z]+)", run("--help").stdout, re.MULTILINE))
    assert commands >= {"train", "test", "predict", "inspect", "convert", "import", "export", "strategies"}
    for command in commands:
        text = run("help", command).stdout
        examples = text.split("Example:\n")[1].splitlines()
        assert examples
        for example in map(shlex.split, examples):
            assert example[:2] == ["lockstep", command]
            assert run(*example[1:], "--help").stdout == text


@pytest.mark.parametrize("columns", [50, 70])
def test_help_fits_a_narrow_window_and_loses_no_word(columns):
    shown = "\n".join(on_terminal("train", "-h", columns=columns).lines)
    assert shown.split() == run("train", "-h").stdout.split()
    assert max(map(len, shown.split("Example:")[0].splitlines())) <= columns


def test_the_version_names_the_isa_the_mpi_library_and_the_formats():
    first, isa, mpi, nvrtc, formats = run("--version", env={"LS_ISA": "generic"}).stdout.splitlines()
    assert re.fullmatch(r"lockstep \d+\.\d+\.\d+", first)
    assert set(re.fullmatch(r"  ISA     generic \(available: (.*)\)", isa)[1].split(", ")) == set(isas())
    assert re.fullmatch(r"  MPI     (Open MPI|MPICH).*\d\.\d.* \(/.*mpiexec.*\)", mpi)
    assert re.fullmatch(r"  NVRTC   (\d+\.\d+ \(.*libnvrtc.*\)|none was found.*)", nvrtc)
    assert formats == "  formats model 2, checkpoint 1, data store 3"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["help", "predcit"], "did you mean 'predict'?"),
        (["strat"], "did you mean 'strategies'?"),
        (["version"], "did you mean '--version'?"),
        (["train.xyz"], "such as train or inspect, before the file train.xyz"),
        (["train", "--dry"], "did you mean '--dry-run'?"),
        (["train", "-ranks", 2], "did you mean '--ranks'?"),
        (["test", "--ranks=2"], "`lockstep test` has no option --ranks, which is for train"),
        (["train", "--json"], "which is for test, check and inspect"),
        (["train", "--version"], "goes without a command"),
        (["--ranks", 2, "train"], "must come after a command"),
        (["\033[2J\u009b"], r"'\x1b[2J\xc2\x9b'"),
    ],
)
def test_a_slip_is_told_what_was_meant(arguments, words, work):
    assert words in refusal(*arguments)
