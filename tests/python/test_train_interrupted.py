import contextlib
import csv
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import lockstep

ENDLESS = """
import sys, lockstep
try:
    lockstep.train(sys.argv[1], {"trainer.max_epochs": 10**6}, out="run", ranks=int(sys.argv[2]), threads=1)
except (KeyboardInterrupt, lockstep.StoppedError) as error:
    sys.exit(type(error).__name__)
"""


@contextlib.contextmanager
def endless_run(config, ranks):
    """A script in a process group of its own, as at a terminal, and a descriptor of its run."""
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS, config, str(ranks)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as script:
        try:
            assert any(line.split()[:1] == ["1"] for line in script.stdout), script.stderr.read()
            run = os.pidfd_open(int(Path(f"/proc/{script.pid}/task/{script.pid}/children").read_text()))
            yield script, run
            os.close(run)
        finally:
            script.kill()


@pytest.mark.parametrize(
    ("how", "ranks"), [("Ctrl-C", 1), ("Ctrl-C", 2), ("script killed", 1), ("run stopped", 1)]
)
def test_an_interrupted_run_is_saved_and_resumes(alloy_config, tmp_path, monkeypatch, capsys, how, ranks):
    monkeypatch.chdir(tmp_path)
    with endless_run(alloy_config, ranks) as (script, run):
        if how == "run stopped":
            signal.pidfd_send_signal(run, signal.SIGTERM)
        else:
            os.killpg(script.pid, signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
        messages = script.communicate(timeout=120)[1]
        assert select.select([run], [], [], 0 if how == "Ctrl-C" else 120)[0], "the run goes on"
    assert messages.endswith({"Ctrl-C": "KeyboardInterrupt\n", "run stopped": "StoppedError\n"}.get(how, ""))
    if how != "script killed":
        assert "To go on:\n    call lockstep.train again with fresh=False\n" in messages
    with Path("run/metrics.csv").open() as log:
        limit = {"trainer.max_epochs": max(int(row["epoch"]) for row in csv.DictReader(log)) + 3}
    resumed, straight = (
        lockstep.train(alloy_config, limit, out=out, threads=1) for out in ("run", "straight")
    )
    assert capsys.readouterr().out.count("resume  after step") == 1
    assert resumed.model.read_bytes() == straight.model.read_bytes()
