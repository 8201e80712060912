"""The kernels of the engine and of neighbour lists, under NVIDIA's compiler."""

import os
import subprocess

import pytest
from devices import TOOLS, compile_with_nvrtc
from program import TIMEOUT


def dump_kernels(program, tests, folder):
    subprocess.run(
        [TOOLS / "unit" / program, tests],
        env=os.environ | {"LS_KERNEL_DUMP": str(folder)},
        capture_output=True,
        timeout=TIMEOUT,
        check=True,
    )


@pytest.mark.device
def test_nvrtc_keeps_the_engines_kernels_in_registers(tmp_path):
    dump_kernels("engine/test_engine_devices", "a_step_*", tmp_path)
    kernels = {kernel.name: kernel for kernel in compile_with_nvrtc(tmp_path)}
    del kernels["spread"]  # the toy model's
    assert {"add_terms", "gather_gradients", "descend", "muon_multiply"} <= kernels.keys()
    assert all(kernel.spilled_bytes == kernel.stack_bytes == 0 for kernel in kernels.values()), kernels


@pytest.mark.device
def test_nvrtc_keeps_the_kernels_of_neighbour_lists_in_registers(tmp_path):
    dump_kernels("potential/test_potential_dynamics", "a_workspace_keeps_*", tmp_path)
    for program in tmp_path.iterdir():
        if "write_graph" not in program.read_text():  # training has the others too
            program.unlink()
    kernels = compile_with_nvrtc(tmp_path)
    assert {"fill_lists", "count_lists", "sum_lists", "write_graph"} <= {kernel.name for kernel in kernels}
    assert all(kernel.spilled_bytes == kernel.stack_bytes == 0 for kernel in kernels), kernels
