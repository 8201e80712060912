"""A cut link between two nodes, and a real Slurm. Both live in namespaces that our scripts make."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from jobs import ENDLESS, Job, saved_step, the_error, wait_until
from program import PROGRAM, ROOT, run, summary

TRAIN = ("train", "config.yaml", *ENDLESS, "--threads=1")
TWO_NODES = ROOT / "scripts/two_nodes.sh"


def cut_link(rank):
    namespace = f"/proc/{rank}/ns/net"
    assert os.readlink(namespace) != os.readlink("/proc/self/ns/net")
    command = ["nsenter", f"--net={namespace}", "ip", "link", "set", "cable", "down"]
    if os.geteuid() != 0:
        command[1:1] = [f"--user=/proc/{rank}/ns/user", "--preserve-credentials"]
    subprocess.run(command, env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}, check=True)


def assert_undisturbed(*overrides):
    run(*TRAIN, *overrides, "--out=calm")
    assert Path("run/model.safetensors").read_bytes() == Path("calm/model.safetensors").read_bytes()


def test_after_a_cut_link_the_job_ends_and_restarts(work):
    launcher = f"--launcher={shlex.quote(str(TWO_NODES))}"
    with Job(*TRAIN, "--out=run", "--ranks=4", launcher, "--timeout=3", "--restarts=1") as job:
        ranks = job.await_epoch()
        wait_until(lambda: list(Path("run/checkpoints").glob("*.ckpt")))
        cut_link(ranks[1])
        messages = ""
        while "restart 1 of 1" not in messages:
            line = job.process.stderr.readline()
            assert line, messages
            messages += line
        assert re.fullmatch(
            r"rank [13] \(host node-b\) is frozen, dead or cut off: .*, while rank 0 waits in collective .*",
            the_error(messages),
        )
        job.await_resume()
        job.process.terminate()
        limit = f"+trainer.max_steps={saved_step(job.end(75)[1]) + 5}"
    run(*TRAIN, limit, "--out=run")
    assert_undisturbed(limit)


def test_after_a_cut_link_the_ranks_of_both_nodes_end_by_themselves(work):
    with Job(*TRAIN, "--timeout=3", launcher=[TWO_NODES, "-n", "4"]) as job:
        cut_link(job.await_epoch()[1])
        assert any("(host node-b) is frozen, dead or cut off" in line for line in job.process.stderr)
        wait_until(lambda: not job.ranks())


# The warning is due as soon as a piece starts, and Slurm sends it at its next look at the time limits.
# The second piece gets a limit of steps just past the first one's, so that it finishes.
SUBMIT = """
set -e
job=$(sbatch --parsable --nodes=1 --cpus-per-task=1 --time=2 --output=slurm.log "$@")
until [ "$(squeue --noheader --jobs=$job --format=%r)" = BeginTime ]; do
    [ "$(squeue --noheader)" ]
    sleep 0.1
done
steps=$(sed -n 's/.*after step \\([0-9]*\\).*/\\1/p' slurm.log)
sed -i "s/^  max_epochs: .*/&\\n  max_steps: $((steps + 20))/" config.yaml
while [ "$(squeue --noheader)" ]; do sleep 0.2; done
scontrol show job $job
"""


def test_slurm_warns_and_requeues_a_job_that_ends_undisturbed(work):
    script = [ROOT / "examples/slurm/train.sbatch", *TRAIN[1:], "--out=run"]
    bed = ROOT / "scripts/one_slurm.sh"
    with Job("sh", "-c", SUBMIT, "sh", *script, program=bed, env={"LOCKSTEP": str(PROGRAM)}) as job:
        record, _ = job.end(0)
    log = Path("slurm.log").read_text()
    assert all(field in record for field in ("JobState=COMPLETED", "Restarts=1", "ExitCode=0:0")), (
        record + log
    )
    assert log.count("stopped by a signal after step") == 1
    assert summary(work / "run")["ranks"] == 2
    assert_undisturbed()


def test_slurms_interactive_shells_run_one_process_and_can_start_jobs(work):
    train = f"{shlex.quote(str(PROGRAM))} train config.yaml --threads=1 --quiet"
    typed = shlex.quote(f"{train} --out=alone; {train} --ranks=2 --out=ours; exit")
    session = f"""
        srun -n 4 --job-name=any --mpi=pmix --pty bash -c '[ -t 0 ] || exit 0; eval "$0"' {typed}
        salloc -n 2 --job-name=interactive srun --mpi=pmix sh -c '{train} --out=step; exit'
    """
    in_a_terminal = ("script", "--quiet", "--return", "--command", session, "/dev/null")
    with Job(*in_a_terminal, program=ROOT / "scripts/one_slurm.sh", env={"SHELL": "/bin/sh"}) as job:
        job.end(0)
    assert [summary(work / name)["ranks"] for name in ("alone", "ours", "step")] == [1, 2, 2]


def test_each_of_sruns_interfaces_finds_its_own_mpi_among_two(work):
    train = f"{shlex.quote(str(PROGRAM))} train config.yaml --threads=1 --quiet"
    session = f"""
        export UCX_TLS=self,sm
        srun -n 2 --mpi=pmi2 {train} --out=pmi2 && srun -n 2 --mpi=pmix {train} --out=pmix
    """
    with Job("sh", "-c", session, program=ROOT / "scripts/one_slurm.sh") as job:
        job.end(0)
    run("train", "config.yaml", "--threads=1", "--out=alone")
    for folder in (work / "pmi2", work / "pmix"):
        assert summary(folder)["ranks"] == 2
        assert (folder / "model.safetensors").read_bytes() == (work / "alone/model.safetensors").read_bytes()
