"""Kills runs at random moments and resumes each under a random launch, until it ends as if left alone.

The seed decides every choice, though not the very instruction at which a kill lands.
"""

import ctypes
import os
import random
import re
import select
import shutil
import signal
import struct
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

from devices import SHARED_KERNELS, TEST_DRIVER, TWO_POCL_DEVICES
from program import MODEL, PROGRAM, TIMEOUT, run

LIGHTNING = "_target_:lightning.pytorch"
NEQUIP = "_target_:nequip.train.callbacks"
TINY = [*SHARED_KERNELS, f"{MODEL}.num_features=4", f"{MODEL}.radial_mlp_width=8", "trainer.max_epochs=30"]
KEEP_BEST = f"{{{LIGHTNING}.callbacks.ModelCheckpoint,monitor:${{monitored}},save_top_k:2,save_last:true}}"
OUT = "'${hydra:runtime.output_dir}'"

# Between them they have every kind of state that a checkpoint holds.
VARIANTS = {
    "outputs": [
        *TINY,
        f"trainer.callbacks=[{KEEP_BEST},{{{LIGHTNING}.callbacks.LearningRateMonitor}},"
        f"{{{NEQUIP}.TestTimeXYZFileWriter,out_file:'${{hydra:runtime.output_dir}}/predicted'}}]",
        f"+trainer.logger={{{LIGHTNING}.loggers.CSVLogger,save_dir:{OUT}}}",
        "training_module.lr_scheduler.scheduler={factor:0.9,patience:2}",
    ],
    "schedules": [
        *TINY,
        "run=[val,train,val,test]",
        "data.train_dataloader.batch_size=2",
        "+trainer={accumulate_grad_batches:2,val_check_interval:3,log_every_n_steps:3}",
        "~training_module.lr_scheduler",
        "+training_module.lr_scheduler={interval:step,scheduler:"
        "{_target_:torch.optim.lr_scheduler.OneCycleLR,max_lr:0.02,total_steps:120}}",
        f"trainer.callbacks=[{{{NEQUIP}.LinearLossCoefficientScheduler,start_epoch:3,transition_epochs:20,"
        "final_coeffs:{forces_mse:1,per_atom_energy_mse:9}},"
        f"{{{NEQUIP}.LossCoefficientMonitor,interval:batch,frequency:2}}]",
    ],
    "stopping": [
        *TINY,
        "~training_module.optimizer",
        "+training_module.optimizer={_target_:nequip.train.MuonWithAuxAdam,param_groups:"
        "{_target_:nequip.model.MuonParamGroups,muon:{lr:0.01},adam:{lr:0.01}}}",
        "+trainer.callbacks.0={min_delta:1e9,patience:12}",
        "+trainer.check_val_every_n_epoch=2",
    ],
}
STRATEGIES = ["auto", "simple_ddp", "ddp", "ddp_sharded", "ddp2"]
DEVICES = ["cpu", "cpu", TEST_DRIVER]
STOP_SIGNALS = [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1]
MOMENTS = ["start-up", "training", "training", "training", "write", "write", "ending"]
RESULTS = ["model.safetensors", "**/metrics.csv", "*.xyz"]


class NewFiles:
    """The names of files as they are created in some folders, from inotify."""

    IN_CREATE = 0x100

    def __init__(self, *folders):
        libc = ctypes.CDLL(None, use_errno=True)
        self.descriptor = libc.inotify_init1(os.O_CLOEXEC)
        for folder in folders:
            if libc.inotify_add_watch(self.descriptor, bytes(folder), self.IN_CREATE) < 0:
                raise OSError(ctypes.get_errno(), f"cannot watch {folder}")

    def drafts(self, process):
        """Yields (target, writer's pid) for each NAME.PID.part, until the process has ended."""
        deadline = time.monotonic() + TIMEOUT
        while process.poll() is None:
            assert time.monotonic() < deadline, "the run hangs"
            ready = select.select([self.descriptor], [], [], 0.02)[0]
            events = os.read(self.descriptor, 4096) if ready else b""
            while events:
                end = 16 + struct.unpack_from("12xI", events)[0]
                name, events = events[16:end].rstrip(b"\0").decode(), events[end:]
                if draft := re.fullmatch(r"(.*)\.lockstep-([1-9]\d*)\.part", name):
                    yield draft[1], int(draft[2])


@contextmanager
def watching(*folders):
    watch = NewFiles(*folders)
    try:
        yield watch
    finally:
        os.close(watch.descriptor)


def living():
    """{pid: (parent, session, name)} of every process that has not ended."""
    table = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            head, _, tail = stat.read_text().rpartition(")")
            state, parent, _, session = tail.split()[:4]
            if state != "Z":
                table[int(stat.parent.name)] = (int(parent), int(session), head.partition("(")[2])
    return table


def family(leader, table):
    """The processes that `leader`, which leads a session, has started, and itself."""
    found = {pid for pid, (_, session, _) in table.items() if session == leader}
    while more := {pid for pid, (parent, _, _) in table.items() if parent in found} - found:
        found |= more
    return found


def await_moment(moment, watch, process, rng):
    """Gives the pid of the process that is writing, if the moment is inside a write."""
    if moment == "start-up":
        time.sleep(rng.uniform(0, 0.4) ** 2)
        return None
    wanted = "model.safetensors" if moment == "ending" else ".ckpt"
    passed = 0 if moment == "ending" else rng.randrange(20)
    for target, writer in watch.drafts(process):
        passed -= target.endswith(wanted)
        if passed < 0:
            if moment == "write":
                return writer
            time.sleep(rng.uniform(0, 0.004))
            break
    return None


def strike(process, rng):
    """Says what was done, and gives the processes that there were."""
    table = living()
    members = family(process.pid, table)
    ranks = sorted(pid for pid in members - {process.pid} if table[pid][2] == PROGRAM.name[:15])
    victim = rng.choice(ranks) if ranks and rng.random() < 0.5 else process.pid
    number = rng.choice(STOP_SIGNALS) if rng.random() < 0.4 else signal.SIGKILL
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.kill(victim, number)
    return f"{number.name} to {'the launcher' if ranks and victim == process.pid else 'a rank'}", members


def await_end(process, members):
    process.wait(timeout=TIMEOUT)
    deadline = time.monotonic() + TIMEOUT
    while family(process.pid, table := living()) or members & table.keys():
        assert time.monotonic() < deadline, "a process of the run lives on"
        time.sleep(0.01)


def draw_launch(rng, moment):
    ranks, threads = rng.choice([1, 1, 2, 2, 3, 4]), rng.choice([1, 1, 2, 3])
    interval = 0 if moment == "write" else rng.choice([0, 0, 0.003, 600])
    flags = [f"--ranks={ranks}", f"--threads={threads}", f"--strategy={rng.choice(STRATEGIES)}"]
    return [*flags, f"--device={rng.choice(DEVICES)}", f"lockstep.checkpoint_interval={interval}"]


def attempt(command, folder, moment, rng):
    """One launch. Gives what ended it, or None if it got to its end."""
    command = [PROGRAM, *map(str, command), "--out", folder, *draw_launch(rng, moment)]
    checkpoints = folder / "checkpoints"
    checkpoints.mkdir(parents=True, exist_ok=True)
    with (
        watching(folder, checkpoints) as watch,
        tempfile.TemporaryFile("w+") as messages,
        subprocess.Popen(
            command,
            env=os.environ | TWO_POCL_DEVICES,
            stdout=subprocess.DEVNULL,
            stderr=messages,
            start_new_session=True,
        ) as process,
    ):
        try:
            if writer := await_moment(moment, watch, process, rng):
                with suppress(ProcessLookupError):
                    os.kill(writer, signal.SIGKILL)
                blow, members = "SIGKILL to a rank", set()
            else:
                blow, members = strike(process, rng)
            await_end(process, members)
        finally:
            process.kill()
        messages.seek(0)
        said = messages.read()
    story = f"{command}: {blow} at {moment}, status {process.returncode}\n{said}"
    assert process.returncode != 2, story
    assert "damaged" not in said, story
    if process.returncode == 0:
        return None
    if "SIGKILL" not in blow and moment == "training":
        assert process.returncode == 75 or (folder / "summary.json").exists(), story
    # The draft that it left is the proof.
    is_torn = writer and any(checkpoints.glob(f"*.lockstep-{writer}.part"))
    return "SIGKILL inside a checkpoint write" if is_torn else blow


def results(folder):
    files = {path.relative_to(folder): path.read_bytes() for name in RESULTS for path in folder.glob(name)}
    assert len(files) >= 2
    return files | {"kept": sorted(path.name for path in folder.glob("checkpoints/epoch*"))}


def wreak(command, scratch, seed, kills, torn_writes):
    """Goes on until there have been so many kills, and so many of them inside a checkpoint write."""
    rng = random.Random(seed)
    blows, runs = Counter(), 0
    run(*command, "--out", scratch / "calm", "--threads", 1)
    expected = results(scratch / "calm")

    def is_enough():
        return blows.total() >= kills and blows["SIGKILL inside a checkpoint write"] >= torn_writes

    while not is_enough():
        assert runs < 20 * kills, f"the kills keep missing: {blows}"
        folder = scratch / f"run{runs}"
        while not is_enough():
            moment = rng.choice(MOMENTS) if blows.total() < kills else "write"
            if not (blow := attempt(command, folder, moment, rng)):
                break
            blows[blow] += 1
        run(*command, "--out", folder, *draw_launch(rng, None), env=TWO_POCL_DEVICES)
        found = results(folder)
        wrong = [name for name in found | expected if found.get(name) != expected.get(name)]
        assert not wrong, f"in {folder}, these differ: {wrong}"
        assert not list(folder.glob("**/*.part"))
        shutil.rmtree(folder)
        runs += 1
    return blows, runs
