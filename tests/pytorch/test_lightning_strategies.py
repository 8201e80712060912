"""Real Lightning on 4 ranks by its own launcher, on 2 by torchrun, and on 1. Each runs many scenarios."""

import re

import numpy as np
import pytest
from torch_launch import HERE, assert_close, assert_same_bits, run, saved, torchrun

KINDS = ("sharded", "ddp", "simple")
# Four ranks on a small machine are slow, so they take only what two cannot show.
ON_FOUR = (
    *(f"named_{kind}" for kind in KINDS),
    *("saving", "device_sharded", "stream", "lopsided", "batch_norm", "plain_scaled", "reducers"),
)
FLOAT32_ROUNDING = 2e-6  # a few roundings of weights near 1, in each of six steps
FLOAT64_ROUNDING = 1e-13


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """results(name, ranks) is what each rank got. With no count, it is the first rank's of every launch."""
    folder, script = tmp_path_factory.mktemp("lightning"), HERE / "lightning_scenarios.py"
    run([script, 4, *ON_FOUR], folder)
    run([*torchrun(2), script, 2], folder)
    run([script, 1], folder)

    def find(name, ranks=None):
        if ranks:
            return saved(folder, name, ranks)
        return [saved(folder, name, ranks)[0] for ranks in ((1, 2, 4) if name in ON_FOUR else (1, 2))]

    return find


def assert_same_run(actual, expected):
    assert_same_bits(actual["weights"], expected["weights"])
    assert_same_bits(actual["state"], expected["state"])
    assert all(np.isfinite(values).all() for values in actual["weights"].values())


def pooled(ranks, key):
    return sorted(item for result in ranks for item in result[key])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("how", ["named", "derived", "device"])
def test_ranks_strategy_and_reducer_change_no_bit(results, how, kind):
    """With dropout, augmentation, clipping, a schedule, unused parameters and an uneven end."""
    for result in results(f"{how}_{kind}"):
        assert result["steps"] == 8
        assert_same_run(result, results("named_simple", 1)[0])


@pytest.mark.parametrize("kind", KINDS)
def test_every_rank_ends_with_the_same_weights(results, kind):
    first, *others = results(f"named_{kind}", 4)
    for other in others:
        assert_same_bits(other["weights"], first["weights"])


def test_messages_give_the_bits_of_shared_memory(results):
    assert_same_run(results("messages", 2)[0], results("named_simple", 1)[0])


@pytest.mark.parametrize(
    "name",
    [
        *(
            "twelve",
            "weighted",
            "unseeded_ranks",
            "stream",
            "adversaries",
            "slopes",
            "thawing",
            "muon",
            "normalised",
            "switching",
            "plain_threaded",
        ),
        *("bf16_mixed", "bf16_true", "float16_true", "float64", "scaled", "scaled_fused", "plain_scaled"),
    ],
)
def test_the_rank_count_changes_no_bit(results, name):
    lone, *others = results(name)
    for result in others:
        assert_same_run(result, lone)


def test_a_new_optimizer_takes_over_within_a_run(results):
    steps = [value for name, value in results("switching", 2)[0]["state"].items() if name.endswith(".step")]
    assert max(steps) == 4


def test_loading_in_workers_changes_no_bit(results):
    for result in results("workers"):
        assert_same_run(result, results("twelve", 1)[0])


def test_several_optimizers_by_hand_get_the_same_bits_whole_or_sharded(results):
    assert_same_run(results("adversaries", 2)[0], results("adversaries_ddp", 2)[0])


@pytest.mark.parametrize("name", ["scaled", "scaled_fused", "plain_scaled"])
def test_all_ranks_skip_a_step_that_overflows(results, name):
    scales = {result["scale"] for ranks in (1, 2) for result in results(name, ranks)}
    assert len(scales) == 1
    assert 2**11 < scales.pop() < 2**19  # some steps were skipped, but not all eight


def test_a_parameter_with_no_gradient_is_left_alone(results):
    result = results("named_sharded", 4)[0]
    assert (result["weights"]["extras.unused"] == 1).all()  # AdamW would have decayed it
    assert (result["weights"]["extras.rare"] < 1).all()
    steps = sorted(int(value) for name, value in result["state"].items() if name.endswith(".step"))
    assert len(steps) == 7
    assert steps[0] < steps[1] == 8


def test_sharding_frees_the_gradients_and_splits_the_state(results):
    whole = results("named_ddp", 4)[0]
    assert True in whole["holds_gradients"]
    for name in "named_sharded", "device_sharded":
        assert pooled(results(name, 4), "holds_gradients") == [False] * 4
        kept = [result["kept"] for result in results(name, 4)]
        assert max(kept) < whole["kept"] / 2  # the toy has few blocks to share out
        assert sum(kept) == whole["kept"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("how", ["even", "alternating"])
def test_stock_ddp_agrees_to_rounding(results, how, kind):
    ours, stock = results(f"{how}_{kind}", 2)[0], results(f"{how}_stock", 2)[0]
    assert_close(ours["weights"], stock["weights"], FLOAT32_ROUNDING)
    assert_close(ours["state"], stock["state"], FLOAT32_ROUNDING)


@pytest.mark.parametrize(
    "name", ["epoch0", "step2", "step4", "step5", "ddp", "epoch0_by_steps", "step4_by_steps"]
)
def test_a_checkpoint_of_four_ranks_resumes_on_fewer_with_the_same_bits(results, name):
    for result in results(f"resumed_{name}"):
        assert 0 < len(result["trained"]) < 100
        assert_same_run(result, results("saving", 4)[0])


@pytest.mark.parametrize("name", ["2_after", "4_after", "6_after", "3_ending"])
def test_a_fit_that_max_steps_ended_resumes_with_the_undisturbed_weights(results, name):
    for result in results(f"cut_{name}"):
        assert result["steps"] == 8
        assert_same_run(result, results("named_simple", 1)[0])


@pytest.mark.parametrize("name", ["to_stock", "from_stock"])
def test_checkpoints_pass_to_and_from_stock_ddp(results, name):
    resumed, stock = results(name, 2)[0], results("even_stock", 2)[0]
    assert len(resumed["trained"]) == len(stock["trained"]) / 2
    assert_close(resumed["weights"], stock["weights"], FLOAT32_ROUNDING)
    assert_close(resumed["state"], stock["state"], FLOAT32_ROUNDING)


@pytest.mark.parametrize("ranks", [1, 2, 4])
@pytest.mark.parametrize("name", ["named_sharded", "stream", "lopsided"])
def test_an_epoch_trains_on_each_sample_once(results, name, ranks):
    assert pooled(results(name, ranks), "trained") == sorted(2 * list(range(50)))
    assert results(name, ranks)[0]["metrics"]["trained_index"] == pytest.approx(24.5)


@pytest.mark.parametrize(
    ("name", "ranks", "samples"), [("named_ddp", 4, 11), ("derived_ddp", 2, 11), ("pooled", 2, 19)]
)
def test_logged_values_and_torchmetrics_count_each_sample_once(results, name, ranks, samples):
    """On four ranks one has no batch, and `pooled` makes a collective in every batch."""
    for result in results(name, ranks):
        assert result["metrics"]["index"] == pytest.approx((samples - 1) / 2)
        assert result["metrics"]["pooled_index"] == pytest.approx((samples - 1) / 2)


def test_evaluation_runs_each_sample_once(results):
    ranks = results("evaluations", 2)
    assert pooled(ranks, "validated") == list(range(19))
    assert sorted(index for batch in pooled(ranks, "predicted") for index in batch) == list(range(19))
    assert ranks[0]["validate"] == pytest.approx({"index": 9, "pooled_index": 9})
    assert ranks[0]["stream"] == pytest.approx({"index": 24.5, "pooled_index": 24.5})


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("batch_norm", FLOAT64_ROUNDING), ("gathered", FLOAT64_ROUNDING), ("pooled", FLOAT32_ROUNDING)],
)
def test_what_couples_the_ranks_acts_as_on_one_large_batch(results, name, tolerance):
    lone, *others = results(name)
    for result in others:
        assert_close(result["weights"], lone["weights"], tolerance)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_hook_gets_the_whole_gradient_or_is_told_what_to_use(results, ranks):
    for result in results("hooks", ranks):
        for hook, message in result["sharded"].items():
            assert re.search("only be cleared.* gradient_clip_val .* lockstep_ddp", message), hook
        assert "is waiting for its step's sum" in result["waiting"]
        for hook, length in result["ddp"].items():
            assert 0.01 < length < 0.01 + 0.009, hook  # the schedule has shortened the second step
    for messages in results("read_in_part", ranks):
        assert ["is in shards" in message for message in messages] == [True] * 6


def test_sharded_gradients_are_cleared_as_whole_ones_are(results):
    for sharded, whole in results("cleared"):
        assert_same_run(sharded, whole)


def test_batch_norm_with_no_sample_on_any_rank_changes_nothing(results):
    for result in results("no_samples"):
        assert_same_bits(result["after"], result["before"])
        assert [list(gradient) for gradient in result["gradients"].values()] == [[0, 0, 0]] * 2


def test_misuse_is_refused_on_every_rank(results):
    expected = {
        "not finite": "NumericError: a gradient is not finite",
        "uneven": "micro_batches_per_step is 3, which 2 ranks cannot share evenly",
        "both": "accumulate_grad_batches is 3, but micro_batches_per_step makes it 2",
        "different": "rank 0 has extras.odd torch.float32 [1], but rank 1 has extras.odd torch.float32 [2]",
        "lbfgs": "LBFGS needs all the gradients",
        "wrapper": "Wrapper has not run the constructor",
        "part": "only a shard of the optimizer's state",
        "option": "has no option static_graph",
        "zero": "micro_batches_per_step is 0",
    }
    for result in results("refusals", 2):
        for case, message in expected.items():
            assert message in result[case]
        assert_same_bits(result["weights"], result["initial weights"])
    for result in results("bypassed", 2):
        assert all("did not go through Lockstep" in message for message in result)


@pytest.mark.parametrize("name", [*KINDS, "interrupted", "handed_on"])
def test_a_plain_loop_gives_the_same_bits(results, name):
    for result in results(f"plain_{name}"):
        assert_same_run(result, results("plain_simple", 1)[0])


def test_a_plain_loop_evaluates_each_sample_once(results):
    assert pooled(results("plain_sharded", 2), "validated") == list(range(11))


def test_each_of_torchs_optimizers_gives_sharded_what_it_gives_whole(results):
    whole, sharded = results("plain_optimizers")
    for name in whole:
        assert_same_bits(sharded[name]["weights"], whole[name]["weights"])
        if name != "SGD":  # which has no state
            assert_same_bits(sharded[name]["state"], whole[name]["state"])


def test_sums_in_torch_operations_have_the_bits_of_the_engines(results):
    expected = results("reducers", 1)[0]["engine"]
    assert [trial for trial, sums in enumerate(expected) if sums is None] == [28, 29]
    for result in results("reducers"):
        for trials in result.values():
            for sums, engines in zip(trials, expected, strict=True):
                assert_same_bits(sums, engines) if engines else np.testing.assert_equal(sums, engines)
