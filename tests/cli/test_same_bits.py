"""The launch decides only the speed. The config shuffles 13 frames into batches of 4, 4, 4 and 1."""

import json

import pytest
from program import CASES, MODEL, isas, run, summary


def result_of(folder):
    metrics = json.dumps(summary(folder)["metrics"])
    return (folder / "model.safetensors").read_bytes(), (folder / "metrics.csv").read_bytes(), metrics


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("isa", isas())
def test_any_launch_gives_the_same_files(ranks, threads, isa, pristine, trained, tmp_path):
    launch = ["--ranks", ranks, "--threads", threads]
    run("train", pristine / "config.yaml", *launch, "--out", tmp_path, env={"LS_ISA": isa})
    assert result_of(tmp_path) == result_of(trained)
    facts = summary(tmp_path)
    assert (facts["ranks"], facts["threads"], facts["isa"], facts["global_batch"]) == (ranks, threads, isa, 4)
    assert len(facts["peak_rss_mb"]) == ranks


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_stress_masked_labels_and_accumulation(dtype, tmp_path):
    config = [
        CASES / "l2_parity_mixed_pbc/config.yaml",
        f"{MODEL}.model_dtype={dtype}",
        "data.train_dataloader={batch_size:3,shuffle:true}",
        "+trainer={accumulate_grad_batches:2,log_every_n_steps:1}",
    ]
    run("train", *config, "--threads", 1, "--out", tmp_path / "one")
    run("train", *config, "--ranks", 5, "--threads", 2, "--out", tmp_path / "five", env={"LS_ISA": "generic"})
    assert result_of(tmp_path / "five") == result_of(tmp_path / "one")


@pytest.mark.parametrize(
    "overrides",
    [
        ["data.train_dataloader.batch_size=1", "+trainer.devices=2", "+trainer.num_nodes=2"],
        ["data.train_dataloader.batch_size=9", "lockstep.global_batch=4", "--strategy=simple_ddp"],
        ["trainer.max_epochs=-1", "+trainer.max_steps=12", "+trainer.precision=32"],
    ],
)
def test_other_ways_to_say_the_same_run(overrides, pristine, trained, tmp_path):
    run("train", pristine / "config.yaml", *overrides, "--out", tmp_path)
    assert result_of(tmp_path) == result_of(trained)


@pytest.mark.parametrize("strategy", ["simple_ddp", "ddp", "ddp_sharded", "ddp2"])
def test_allegro_with_a_species_that_one_rank_sees(strategy, tmp_path):
    """The first frame is the one with copper, and one rank gets it."""
    case = CASES / "allegro_l2_parity_triclinic"
    lines = (case / "frames.xyz").read_text().splitlines(keepends=True)
    (tmp_path / "frames.xyz").write_text("".join(lines[:3]) + "".join(lines[3:]).replace("Cu", "Ni"))
    assert (tmp_path / "frames.xyz").read_text().count("Cu") == 1
    config = ["train", case / "config.yaml", f"{MODEL}.model_dtype=float32"]
    run(*config, "--threads", 1, "--out", "one", cwd=tmp_path)
    run(*config, "--ranks", 2, "--strategy", strategy, "--out", "two", cwd=tmp_path)
    assert result_of(tmp_path / "two") == result_of(tmp_path / "one")


def test_the_written_config_repeats_the_run_from_anywhere(trained, tmp_path):
    assert "${" not in (trained / "config.yaml").read_text()
    run("train", trained / "config.yaml", "--out", "again", cwd=tmp_path)
    assert result_of(tmp_path / "again") == result_of(trained)


@pytest.mark.parametrize(
    "override", ["data.seed=8", f"{MODEL}.seed=4", "data.train_dataloader.shuffle=false"]
)
def test_the_config_does_change_them(override, pristine, trained, tmp_path):
    run("train", pristine / "config.yaml", override, "--out", tmp_path)
    assert all(ours != theirs for ours, theirs in zip(result_of(tmp_path), result_of(trained), strict=True))


def test_muon_with_frozen_layers_under_every_strategy(pristine, tmp_path):
    groups = "{_target_:nequip.model.MuonParamGroups,muon:{weight_decay:0.1},adam:{lr:0.01}}"
    config = [
        pristine / "config.yaml",
        "~training_module.optimizer",
        f"+training_module.optimizer={{_target_:nequip.train.MuonWithAuxAdam,param_groups:{groups}}}",
        "lockstep.freeze=[type_embed,layer0_convnet.conv.linear_2]",
        "+trainer.val_check_interval=3",
    ]
    run("train", *config, "--threads", 1, "--out", tmp_path / "alone")
    for strategy, ranks in [("simple_ddp", 2), ("ddp", 2), ("ddp_sharded", 3), ("ddp2", 1)]:
        launch = ["--strategy", strategy, "--ranks", ranks, "--threads", 2 if ranks == 1 else 1]
        run("train", *config, *launch, "--out", tmp_path / strategy)
        assert result_of(tmp_path / strategy) == result_of(tmp_path / "alone")
