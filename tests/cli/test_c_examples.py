"""Installs the build, moves the installed tree, and builds and runs examples/c against it as a user would."""

import os
import shlex
import shutil
import signal
import subprocess

import pytest
from program import PROGRAM, ROOT, under_mpiexec

EXAMPLES = ROOT / "examples/c"


def run(*command, env=None, status=0):
    result = subprocess.run(
        command, env=os.environ | (env or {}), capture_output=True, text=True, timeout=120, check=False
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout if status == 0 else result.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", PROGRAM.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def by_cmake(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("by_cmake")
    source = shutil.copytree(EXAMPLES, folder / "source")
    run("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)
    return folder


@pytest.fixture(scope="module")
def by_pkg_config(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("by_pkg_config")
    env = {"PKG_CONFIG_PATH": str(next(prefix.rglob("lockstep.pc")).parent)}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "lockstep", env=env))
    flags += ["-Wl,-rpath," + run("pkg-config", "--variable=libdir", "lockstep", env=env).strip()]
    flags += ["-std=c11", "-ffp-contract=off", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    for name, *others in (["your_loop"], ["train_mlp", "mlp"]):
        sources = [EXAMPLES / f"{source}.c" for source in (name, *others)]
        run(os.environ.get("CC", "cc"), *sources, *flags, "-o", folder / name)
    return folder


def test_the_command_and_the_examples_load_the_installed_library_by_its_soname(prefix, by_cmake):
    assert "lockstep" in run(prefix / "bin/lockstep", "--version")
    for program in (prefix / "bin/lockstep", by_cmake / "your_loop"):
        assert f"liblockstep.so.0 => {prefix}" in run("ldd", program)


def test_your_loop_is_short_and_finds_the_parabola(by_cmake, by_pkg_config):
    assert len((EXAMPLES / "your_loop.c").read_text().splitlines()) < 100
    output = run(by_cmake / "your_loop")
    assert [float(output.split()[word]) for word in (2, 3, 5)] == pytest.approx([1, -2, 3], abs=1e-4)
    assert run(by_pkg_config / "your_loop") == output


def test_the_network_learns_and_takes_a_strategy(by_cmake, by_pkg_config):
    output = run(by_cmake / "train_mlp", "--threads", "1")
    losses = [float(line.split()[-1]) for line in output.splitlines()[:-1]]
    assert losses[-1] < losses[0] / 2
    assert run(by_pkg_config / "train_mlp", "--strategy", "pipeline", "--threads", "2") == output
    assert "there is no strategy 'fast'" in run(by_cmake / "train_mlp", "--strategy", "fast", status=1)
    assert "usage" in run(by_cmake / "train_mlp", "--threads", "x", status=1)


@pytest.mark.parametrize(
    ("ranks", "command"), [(3, ["your_loop"]), (2, ["train_mlp", "--strategy", "pipeline"])]
)
def test_ranks_print_the_same(by_cmake, ranks, command):
    launch = under_mpiexec(ranks)
    program = [by_cmake / command[0], *command[1:]]
    output = run(*launch["launcher"], *program, env=launch["env"])
    assert output.replace("rank ended with 0\n", "") == run(*program)


def test_inference_is_short_needs_no_mpi_and_goes_downhill(prefix, by_cmake, trained, tmp_path):
    assert len((EXAMPLES / "inference.c").read_text().splitlines()) < 60
    model = trained / "model.safetensors"
    output = run(by_cmake / "inference", model)
    energies = [float(line.split("energy ")[1].split(",")[0]) for line in output.splitlines()[1:]]
    assert len(energies) == 5
    assert energies == sorted(set(energies), reverse=True)
    assert "absent" in run(by_cmake / "inference", "absent", status=1)

    library = next(prefix.rglob("liblockstep_potential.so"))
    assert "libmpi" not in run("ldd", by_cmake / "inference")
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert all(name.startswith(("ls_potential_", "ls_workspace_")) for name in exported)
    env = {"PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "lockstep_potential", env=env))
    flags += [f"-Wl,-rpath,{library.parent}", "-lm", "-ffp-contract=off", "-o", tmp_path / "inference"]
    run(os.environ.get("CC", "cc"), EXAMPLES / "inference.c", *flags)
    assert run(tmp_path / "inference", model) == output


def test_the_network_stops_for_a_signal_and_goes_on_to_the_same_model(by_cmake, tmp_path):
    program = [by_cmake / "train_mlp", "--threads", "1"]
    saving = [*program, "--checkpoints", tmp_path]
    with subprocess.Popen([*saving, "--epochs", "1000000"], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        output = process.stdout.read()
        assert process.wait(timeout=60) == 75
    assert "checksum" not in output
    epochs = str(int(output.splitlines()[-1].split()[1].rstrip(":")) + 3)
    resumed = run(*saving, "--epochs", epochs, "--strategy", "pipeline").splitlines()
    assert len(resumed) <= 5
    assert resumed == run(*program, "--epochs", epochs).splitlines()[-len(resumed) :]
