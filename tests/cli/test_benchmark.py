"""The benchmark's programs still run, its checks can fail, and its cost model is as documented."""

import json
import shutil
import subprocess
import sys

import ase.io
import numpy as np
import pytest
from ase.build import bulk
from ase.calculators.singlepoint import SinglePointCalculator
from devices import TEST_DEVICE
from program import PROGRAM, ROOT, TIMEOUT, summary

BUILD = PROGRAM.parent


def python(*arguments, status=0):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=ROOT / "bench", capture_output=True, text=True, timeout=TIMEOUT, check=False
    )
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture
def data(pristine, tmp_path):
    """A few small molecules stand in for 3BPA."""
    frames = ase.io.read(pristine / "train.xyz", ":")
    for atoms in frames[::2]:
        atoms.symbols[0] = "N"
    (tmp_path / "3bpa").mkdir()
    ase.io.write(tmp_path / "3bpa/train_300K.xyz", frames)


@pytest.mark.usefixtures("data")
def test_parts_run_and_give_the_same_tables_in_both_forms(tmp_path):
    options = ["--workloads", "small", "--rounds", 1, "--seconds", 0.01, "--json", tmp_path / "out.json"]
    text = python("run.py", tmp_path, "--build", BUILD, "--parts", "once", "isa", *options)
    tables = json.loads((tmp_path / "out.json").read_text())["tables"]
    assert [len(table["rows"]) for table in tables] == [2, 1]
    for table in tables:
        assert f"### {table['title']}\n\n| {' | '.join(table['rows'][0])} |\n" in text
    refusal = python("run.py", tmp_path, "--build", BUILD, "--parts", "large", *options, status=2)
    assert "sitraj.xyz is missing" in refusal


@pytest.mark.device
@pytest.mark.usefixtures("data")
def test_a_device_is_timed_and_its_kernels_are_listed(tmp_path):
    command = ["gpu.py", tmp_path, "--build", BUILD, "--workloads", "small", "--batches", 4, "--no-peer"]
    command += ["--parts", "training"]
    python(
        *command, "--device", TEST_DEVICE, "--rounds", 1, "--seconds", 0.01, "--json", tmp_path / "out.json"
    )
    rates, kernels = json.loads((tmp_path / "out.json").read_text())["tables"]
    assert rates["title"].startswith(f"Training `small` on {TEST_DEVICE} ")
    (row,) = rates["rows"]
    assert (row["Batch"], row["nequip, frames/s"], row["Target"]) == (4, "not run", 5000)

    launches = {row["Kernel"]: row["Launches"] for row in kernels["rows"]}
    assert launches.pop("All") == sum(launches.values()) <= 130
    assert (launches["loss_slopes"], launches["descend"]) == (1, 1)
    assert "has found no GPU" in python(*command, "--device", "cpu", status=1)


@pytest.mark.device
def test_dynamics_on_a_device_is_timed(tmp_path):
    frames = [bulk("Si", cubic=True) for _ in range(10)]
    for seed, atoms in enumerate(frames):
        atoms.rattle(0.05, seed=seed)
        forces = frames[0].positions - atoms.positions
        atoms.calc = SinglePointCalculator(
            atoms, energy=(forces**2).sum() / 2, forces=forces, stress=np.ones(6) / 100
        )
    (tmp_path / "si_nequip_tutorial").mkdir()
    ase.io.write(tmp_path / "si_nequip_tutorial/sitraj.xyz", frames)

    command = [
        "gpu.py",
        tmp_path,
        "--build",
        BUILD,
        "--parts",
        "dynamics",
        "--models",
        "periodic",
        "--cells",
        1,
    ]
    python(
        *command, "--device", TEST_DEVICE, "--rounds", 1, "--seconds", 0.01, "--json", tmp_path / "out.json"
    )
    times, kernels = json.loads((tmp_path / "out.json").read_text())["tables"]
    (row,) = times["rows"]
    assert (row["Model"], row["Atoms"], row["Device"].split()[0]) == ("`periodic`", 8, TEST_DEVICE)
    assert row["µs an atom and step"]["median"] == pytest.approx(row["ms a step"]["median"] * 1000 / 8)

    launches = {row["Kernel"]: row["Launches"] for row in kernels["rows"]}
    assert launches["write_graph"] == 1
    assert launches["All"] <= 45


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (
            "from gpu_dynamics import *\n"
            "Bench.probe = lambda *_, launch: {'device': 'cuda', 'bits': launch.environment['LS_DEVICE']}\n"
            "check_bits(Bench(BENCH, BENCH), BENCH, 2, 'cuda')",
            "forces from cuda are not the CPU's",
        ),
        (
            "Bench(BENCH, BENCH).race(lambda x: {'bits': x.ranks}, {'a': ONE_CORE, 'b': TWO_RANKS})",
            "a, b differ",
        ),
        (
            "check_training('x', *({'metrics': dict.fromkeys(CHECKED_METRICS, v)} for v in (1, 1.01)))",
            "not timing",
        ),
        (
            "from gpu import *\n"
            "Bench.train = lambda _, j, on: dict.fromkeys(['device', 'bits'], on.environment['LS_DEVICE'])\n"
            "check_bits(Bench(BENCH, BENCH), Job('small'), 'cuda')",
            "from cuda are not the CPU's",
        ),
        ("check_evaluation('x', *({'energy': 0, 'forces': [1, 0, v]} for v in (0, 0.01)))", "not timing"),
        ("check_evaluation('x', *({'energy': v, 'forces': [1, 0, 0]} for v in (0, 0.01)))", "not timing"),
    ],
)
def test_results_that_differ_are_not_timed(call, complaint):
    assert complaint in python("-c", f"from harness import *\nfrom compare import *\n{call}", status=1)


def test_the_timed_evaluation_gives_the_labelled_errors(pristine, trained):
    script = f"""
import json
from harness import *
from frames import read_frames
bench = Bench(BENCH, BENCH, Path('{BUILD}'), seconds=0)
frames, model = list(read_frames(Path('{pristine}/test.xyz'))), '{trained}/model.safetensors'
print(json.dumps([[bench.infer(model, frame)['forces'], sum(frame.forces, [])] for frame in frames]))
"""
    errors = np.concatenate([np.subtract(*pair) for pair in json.loads(python("-c", script))])
    assert abs(errors).mean() == pytest.approx(summary(trained)["metrics"]["test0_epoch/forces_mae"])


def test_dynamics_with_tables_conserves_energy_as_the_exact_network_does(pristine, trained):
    def spreads(steps, femtoseconds):
        command = [BUILD / "bench/bench_tables", trained / "model.safetensors", pristine / "test.xyz"]
        found = json.loads(
            subprocess.check_output([*command, str(steps), str(femtoseconds)], timeout=TIMEOUT)
        )
        assert min(found["intervals"]) > 0
        assert 0 < found["rms_error"] < 1e-5 * found["rms_force"]
        return np.array([np.std(found[side]) for side in ("tabulated", "exact")])

    # All that is left is Verlet's own error, which goes as the square of the step.
    assert spreads(50, 0.4) / spreads(100, 0.2) == pytest.approx([4, 4], rel=0.1)


def test_the_cost_model_on_round_numbers(tmp_path):
    seconds = {"compute": [0.008], "sync": [0.0005], "optimizer": [0.001], "waiting": [0.0005]}
    run = {"ranks": 1, "nodes": 1, "threads": 1, "global_batch": 8, "strategy": "simple_ddp"}
    run |= {"step_seconds": seconds, "step_gradient_bytes": 1e6}
    file = tmp_path / "summary.json"
    file.write_text(json.dumps(run))
    command = ["cost_model.py", file, "--latency-us", 100, "--gbit-per-second", 1]
    # On two nodes 8 Mbit take 8 ms, and 2 + 3 × 2 messages 0.8 ms. One rank would need 17 ms.
    assert "| 2 | 2 | 16 | 18.8 | 8.80 | 851 | 45.2 |" in python(*command)
    # 1,024 nodes make a tree of depth 5, and a rank's one frame takes 1 ms.
    assert "| 1,024 | 1,024 | 64 | 227 | 224 |" in python(*command, "--batch", 64)

    file.write_text(json.dumps(run | {"ranks": 2, "strategy": "ddp_sharded"}))
    assert "--strategy ddp2" in python(*command, status=2)
    file.write_text("[]")
    assert "is not the summary.json of a run" in python(*command, status=2)


def test_a_table_is_written_to_the_pages_that_ask_for_it(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "bench").mkdir()
    for name in ("tables.py", "pages.py"):
        shutil.copy(ROOT / "bench" / name, tmp_path / "bench")
    script, page, readme = tmp_path / "bench/toy.py", tmp_path / "docs/performance.md", tmp_path / "README.md"
    script.write_text(
        "from tables import *\n"
        "rows = [{'Case': 'a', 'Ratio': Spread(12.0, 11.0, 13.0)}, {'Case': 'b', 'Ratio': 3.0}]\n"
        "Report('A machine.').add([Table('Speed (CPU)', r'A note with \\1.', rows)])\n"
    )
    slot = "<!-- measured: {} -->\n{}<!-- end -->\n".format
    quote = "<!-- quoted: Speed (CPU) / {} -->{{}}<!-- end -->".format
    quotes = f"From {quote('Ratio')}, and {quote('Ratio / a')}.".format
    page.write_text(before := slot("Speed (CPU)", "old\n") + "Prose.\n" + slot("Speed", "other\n"))
    readme.write_text(quotes(1, 1))

    command = [sys.executable, script, tmp_path / "data", "--rounds", "3"]
    subprocess.run(command, env={}, check=True, timeout=TIMEOUT)
    assert page.read_text() == before

    subprocess.run(command, env={"UPDATE_MANUAL": "1"}, check=True, timeout=TIMEOUT)
    grid = "| Case | Ratio |\n| --- | --- |\n| a | 12.0 (11.0 to 13.0) |\n| b | 3.00 |"
    caption = r"<sub>A note with \1. A machine. From `bench/toy.py data --rounds 3`.</sub>"
    assert page.read_text() == before.replace("old\n", f"\n{grid}\n\n{caption}\n\n")
    assert readme.read_text() == quotes("3.00 to 12.0", "12.0")
