"""Choosing a strategy, which changes no byte of a run."""

import pytest
from program import run, summary

LIGHTNING = "_target_:lightning.pytorch.strategies.DDPStrategy"


@pytest.mark.parametrize(
    ("choice", "name", "ranks", "threads"),
    [
        ("--strategy=simple_ddp", "simple_ddp", 3, 1),
        ("--strategy=ddp", "ddp", 4, 1),
        ("--strategy=ddp_sharded", "ddp_sharded", 3, 2),
        ("--strategy=ddp2", "ddp2", 2, 2),
        ("+trainer.strategy=dp", "dp", 1, 2),
        ("+trainer.strategy=ddp_find_unused_parameters_true", "ddp_find_unused_parameters_true", 1, 1),
        ("+trainer.strategy={_target_:nequip.train.SimpleDDPStrategy}", "simple_ddp", 1, 1),
        ("+trainer.strategy={_target_:lockstep.lightning.LockstepShardedStrategy}", "ddp_sharded", 1, 1),
        (f"+trainer.strategy={{{LIGHTNING},bucket_cap_mb:0.001,static_graph:true}}", "ddp", 2, 1),
    ],
)
def test_every_strategy_gives_the_same_files(choice, name, ranks, threads, pristine, trained, tmp_path):
    run("train", pristine / "config.yaml", choice, "--ranks", ranks, "--threads", threads, "--out", tmp_path)
    assert summary(tmp_path)["strategy"] == name
    for file in ("model.safetensors", "metrics.csv"):
        assert (tmp_path / file).read_bytes() == (trained / file).read_bytes()


@pytest.mark.parametrize(
    ("choice", "complaint"),
    [
        ("--strategy=pipeline", "pipeline is for a list of layers"),
        ("+trainer.strategy=pipeline", "pipeline is for a list of layers"),
        ("+trainer.strategy=ddp_best", "no strategy 'ddp_best'"),
        (f"+trainer.strategy={{{LIGHTNING},bucket_cap:1}}", "bucket_cap_mb"),
    ],
)
def test_what_a_potential_cannot_do_is_refused_by_name(choice, complaint, pristine, tmp_path):
    assert complaint in run("train", pristine / "config.yaml", choice, "--out", tmp_path, status=2).stderr


def test_the_names_are_listed_with_descriptions():
    rows = run("strategies").stdout.split("\n\n")[0].splitlines()
    listed = dict(row.split(maxsplit=1) for row in rows)
    assert {"auto", "simple_ddp", "ddp", "ddp_sharded", "ddp2", "dp", "pipeline"} < listed.keys()
    assert listed["ddp_sharded_find_unused_parameters_false"] == "The same as ddp_sharded"
