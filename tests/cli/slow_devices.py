"""Every parity fixture trains to the CPU's bytes on a device. `make test-gpu` runs this."""

import pytest
from devices import TEST_DEVICE
from program import CASES, MODEL, run

COMPILING = 1200  # seconds: a CPU's OpenCL takes minutes for the highest degrees


@pytest.mark.device
@pytest.mark.parametrize(
    "case", sorted(path.parent for path in CASES.glob("*/config.yaml")), ids=lambda c: c.name
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_fixture_trains_to_the_same_bytes(case, dtype, tmp_path):
    words = [case / "config.yaml", f"{MODEL}.model_dtype={dtype}", "+trainer.log_every_n_steps=1"]
    for device, folder in ("cpu", "cpu"), (TEST_DEVICE, "device"):
        launch = ["--device", device, "--timeout", COMPILING, "--out", tmp_path / folder]
        run("train", *words, "--init", case / "weights.safetensors", *launch, timeout=COMPILING)

    for name in "model.safetensors", "metrics.csv":
        assert (tmp_path / "device" / name).read_bytes() == (tmp_path / "cpu" / name).read_bytes()
