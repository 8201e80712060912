import pytest
from torch_launch import HERE, finish, start


@pytest.mark.parametrize("failing", [0, pytest.param(1, marks=pytest.mark.long)])
def test_a_rank_that_raises_ends_the_job_and_speaks_first(tmp_path, failing):
    """Lightning's launcher watches the other ranks, but nothing watches the first."""
    status, output = finish(start([HERE / "failing_rank.py", 2, failing], tmp_path))
    assert status != 0
    tracebacks = output.split("Traceback (most recent call last)")[1:]
    assert "in training_step" in tracebacks[0], output
    assert "KeyError: 'the first fault'" in tracebacks[0], output
