"""Many threads share few frames, and the benchmark's replay of them changes nothing but the times."""

import json
import os
import subprocess
import sys

import pytest
from program import PROGRAM, ROOT, TIMEOUT, run

BUILD = PROGRAM.parent
REPLAY = BUILD / "bench/libbench_replay.so"
needs_replay = pytest.mark.skipif(
    not REPLAY.exists() or len(os.sched_getaffinity(0)) < 2,
    reason="the replay needs two cores, and no sanitizer",
)


def model_of(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize(("ranks", "threads"), [(1, 5), (1, 16), (4, 3)])
def test_more_threads_than_frames_give_the_same_model(ranks, threads, pristine, trained, tmp_path):
    run("train", pristine / "config.yaml", "--ranks", ranks, "--threads", threads, "--out", tmp_path)
    assert model_of(tmp_path) == model_of(trained)


@needs_replay
def test_a_replay_keeps_the_bits_and_charges_each_meeting(pristine, trained, tmp_path):
    """Starting and ending a team is said to take an hour, so the hours of a step count its teams."""
    file = tmp_path / "steps.json"
    env = {"LD_PRELOAD": str(REPLAY), "REPLAY_FILE": str(file), "REPLAY_TURNS": "plha"}
    env |= {"REPLAY_TEAM": "16 0 0 3600", "OMP_WAIT_POLICY": "passive"}
    run("train", pristine / "config.yaml", "--threads", 16, "--out", tmp_path / "run", env=env)
    assert model_of(tmp_path / "run") == model_of(trained)

    steps = [json.loads(line) for line in file.read_text().splitlines()]
    hours = {step["kind"]: round(step["seconds"] / 3600) for step in reversed(steps)}
    # To prepare the weights, run the frames, sum, pull back, measure and update.
    assert (hours["p"], hours["a"]) == (6, 0)


@needs_replay
def test_the_profile_shows_that_threads_share_a_gradient(pristine, tmp_path):
    (tmp_path / "3bpa").mkdir()
    frames = (pristine / "train.xyz").read_text()
    (tmp_path / "3bpa/train_300K.xyz").write_text(frames + frames.replace("\nC ", "\nN "))
    options = ["--workloads", "small", "--batches", "2", "--threads", "8", "--seconds", "0", "--profile"]
    command = [sys.executable, ROOT / "bench/many_cores.py", tmp_path, "--build", BUILD, *options]
    text = subprocess.check_output(command, text=True, timeout=TIMEOUT)

    rows = {line.split(" | ")[0]: line.split(" | ")[1:3] for line in text.splitlines()}
    alone, shared = rows["| `run_sum`"]
    assert alone == "0" != shared
    assert "A projection is not a measurement." in text
