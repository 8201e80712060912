import pytest
from check_layers import MAY_USE, faults

HEADERS = [
    "include/lockstep/status.h",
    "include/lockstep/world.h",
    "src/base/memory.h",
    "src/engine/sum/exact.h",
    "src/engine/world/transport.h",
    "src/atoms/frame.h",
    "src/data/xyz.h",
]


def faults_among(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return faults(root)


def faults_of(root, source, line):
    return faults_among(root, dict.fromkeys(HEADERS, "") | {source: f"/* A comment. */\n{line}\n"})


def in_data(**includes):
    """a_c="b c" is src/data/a.c, which includes b.h and c.h."""
    return {f"src/data/{name}.h": "" for name in "abcd"} | {
        f"src/data/{file.replace('_', '.')}": "".join(f'#include "data/{name}.h"\n' for name in names.split())
        for file, names in includes.items()
    }


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("src/potential/a.c", '#include "lockstep/status.h"'),
        ("src/potential/kernels/a.c", '#include "base/memory.h"'),
        ("src/fit/a.c", '#include "lockstep/world.h"'),
        ("src/engine/trainer/a.c", '#include "engine/sum/exact.h"'),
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
        ("src/engine/world/transport/mpi.c", "#include <mpi.h>", "mpi.h"),
    ],
)
def test_an_include_against_the_arrows_is_named_with_its_line(tmp_path, source, line, culprit):
    (fault,) = faults_of(tmp_path, source, line)
    assert fault.startswith(f"{source}:2: ")
    assert fault.endswith(culprit)


def test_a_folder_missing_from_the_table_is_refused(tmp_path):
    (fault,) = faults_of(tmp_path, "src/new/a.c", "")
    assert "belongs to no part" in fault


def test_modules_may_meet_again_without_a_circle(tmp_path):
    assert faults_among(tmp_path, in_data(a_c="a b c", b_h="d", c_c="c d")) == []


def test_a_circle_through_a_source_file_is_named_with_all_its_lines(tmp_path):
    (fault,) = faults_among(tmp_path, in_data(a_c="a b", b_h="c d", c_c="c a"))
    assert sorted(fault.split("\n  ")[1:]) == [
        "src/data/a.c:2: includes src/data/b.h",
        "src/data/b.h:1: includes src/data/c.h",
        "src/data/c.c:2: includes src/data/a.h",
    ]


def test_each_of_two_circles_is_named(tmp_path):
    assert len(faults_among(tmp_path, in_data(a_c="b", b_h="a", c_c="d", d_c="c"))) == 2


def test_a_circle_in_the_table_of_parts_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(MAY_USE, "src/plan", [*MAY_USE["src/plan"], "src/run"])
    (fault,) = faults(tmp_path)
    assert "src/plan uses src/run" in fault
    assert "src/run uses src/import, src/import uses src/plan" in fault
