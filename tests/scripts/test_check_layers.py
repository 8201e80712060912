import pytest
from check_layers import faults

HEADERS = [
    "include/lockstep/status.h",
    "include/lockstep/world.h",
    "src/base/memory.h",
    "src/engine/sum/exact.h",
    "src/engine/world/transport.h",
    "src/atoms/frame.h",
    "src/data/xyz.h",
]


def faults_of(root, source, line):
    for name, text in (dict.fromkeys(HEADERS, "") | {source: f"/* A comment. */\n{line}\n"}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return faults(root)


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("src/potential/a.c", '#include "lockstep/status.h"'),
        ("src/potential/kernels/a.c", '#include "base/memory.h"'),
        ("src/fit/a.c", '#include "lockstep/world.h"'),
        ("src/engine/trainer/a.c", '#include "engine/sum/exact.h"'),
        ("src/engine/world/transport/mpi.c", "#include <mpi.h>"),
        ("src/base/a.c", "#include <stdio.h>"),
    ],
)
def test_an_include_along_the_arrows_passes(tmp_path, source, line):
    assert faults_of(tmp_path, source, line) == []


@pytest.mark.parametrize(
    ("source", "line", "culprit"),
    [
        ("src/base/a.c", '#include "atoms/frame.h"', "src/atoms/frame.h"),
        ("src/engine/trainer/a.c", '#include "atoms/frame.h"', "src/atoms/frame.h"),
        ("src/engine/sum/a.h", '#include "engine/world/transport.h"', "src/engine/world/transport.h"),
        ("src/cli/a.c", '#include "engine/sum/exact.h"', "src/engine/sum/exact.h"),
        ("src/potential/a.c", '#include "lockstep/world.h"', "include/lockstep/world.h"),
        ("src/potential/a.c", '#include "../data/xyz.h"', "src/data/xyz.h"),
        ("src/potential/a.c", "  #  include <data/xyz.h>", "src/data/xyz.h"),
        ("include/lockstep/a.h", '#include "base/memory.h"', "src/base/memory.h"),
        ("examples/a.c", '#include "base/memory.h"', "src/base/memory.h"),
        ("src/engine/world/world.c", "#include <mpi.h>", "mpi.h"),
    ],
)
def test_an_include_against_the_arrows_is_named_with_its_line(tmp_path, source, line, culprit):
    (fault,) = faults_of(tmp_path, source, line)
    assert fault.startswith(f"{source}:2: ")
    assert fault.endswith(culprit)


def test_a_folder_missing_from_the_table_is_refused(tmp_path):
    (fault,) = faults_of(tmp_path, "src/new/a.c", "")
    assert "belongs to no part" in fault
