"""A dozen kills here; `make test-chaos` asks for hundreds."""

import os

import pytest
from chaos import VARIANTS, wreak

KILLS = int(os.environ.get("CHAOS_KILLS", "12")) // len(VARIANTS)
SEED = os.environ.get("CHAOS_SEED", "1")


@pytest.mark.device
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_run_that_is_killed_again_and_again_ends_as_if_left_alone(variant, pristine, tmp_path):
    command = ["train", pristine / "config.yaml", *VARIANTS[variant]]
    blows, runs = wreak(command, tmp_path, f"{SEED} {variant}", KILLS, torn_writes=max(1, KILLS // 8))
    print(f"\n{variant}: {blows.total()} kills in {runs} runs")
    for blow, count in blows.most_common():
        print(f"{count:5} {blow}")
