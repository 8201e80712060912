"""Where summary.json says that a step's time went. No test here depends on how fast the machine is."""

import pytest
from program import run, summary

PARTS = ["compute", "sync", "optimizer", "waiting"]


def test_every_rank_splits_its_steps_into_four_parts(pristine, trained, tmp_path):
    run("train", pristine / "config.yaml", "--ranks", 2, "--threads", 1, "--out", tmp_path)
    for facts in (summary(trained), summary(tmp_path)):
        seconds = facts["step_seconds"]
        assert list(seconds) == PARTS
        assert all(len(seconds[part]) == facts["ranks"] and min(seconds[part]) > 0 for part in PARTS)
    assert summary(tmp_path)["step_gradient_bytes"] == summary(trained)["step_gradient_bytes"] > 0


def test_the_parts_add_up_to_the_time_behind_the_rate(pristine, tmp_path):
    run("train", pristine / "config.yaml", "+trainer.max_steps=2", "--out", tmp_path)
    facts = summary(tmp_path)
    whole = sum(facts["step_seconds"][part][0] for part in PARTS)
    assert whole == pytest.approx(facts["global_batch"] / facts["train_frames_per_second"], rel=1e-6)
