"""The engine's kernels under NVIDIA's compiler."""

import os
import subprocess

import pytest
from devices import TOOLS, compile_with_nvrtc
from program import TIMEOUT


@pytest.mark.device
def test_nvrtc_keeps_the_engines_kernels_in_registers(tmp_path):
    subprocess.run(
        [TOOLS / "unit/engine/test_engine_devices", "a_step_*"],
        env=os.environ | {"LS_KERNEL_DUMP": str(tmp_path)},
        capture_output=True,
        timeout=TIMEOUT,
        check=True,
    )
    kernels = {kernel.name: kernel for kernel in compile_with_nvrtc(tmp_path)}
    del kernels["spread"]  # the toy model's
    assert {"add_terms", "gather_gradients", "descend", "muon_multiply"} <= kernels.keys()
    assert all(kernel.spilled_bytes == kernel.stack_bytes == 0 for kernel in kernels.values()), kernels
