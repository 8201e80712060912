"""Our use of the drivers against their makers' headers and compiler, and `lockstep devices`."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from devices import CUDA_HOME, TEST_DEVICE, compile_with_nvrtc, mock_cuda
from program import ROOT, run

DECLARATIONS = """
#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <cuda.h>
#include <nvrtc.h>

#include "base/device/cuda_api.h"
#include "base/device/opencl_api.h"

#define SAME_TYPE(result, name, parameters) \\
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), result parameters), #name);
#define SAME_VALUE(name, value) _Static_assert((name) == (value), #name);

LS_OPENCL_FUNCTIONS(SAME_TYPE) LS_CUDA_FUNCTIONS(SAME_TYPE) LS_NVRTC_FUNCTIONS(SAME_TYPE)
LS_OPENCL_CONSTANTS(SAME_VALUE) LS_CUDA_CONSTANTS(SAME_VALUE)
"""


def compile_c(text, *options):
    folders = [ROOT / "src", CUDA_HOME / "include", ROOT / ".tools/conda/include"]
    command = [os.environ.get("CC", "cc"), *(f"-I{folder}" for folder in folders), *options, "-x", "c", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def test_our_declarations_are_those_of_the_headers():
    result = compile_c(DECLARATIONS, "-fsyntax-only")
    assert result.returncode == 0, result.stderr
    slip = DECLARATIONS + "SAME_TYPE(unsigned, cuMemAlloc_v2, (ls_cu_address *, unsigned))"
    assert "cuMemAlloc_v2" in compile_c(slip, "-fsyntax-only").stderr


def test_we_load_the_version_of_each_function_that_cuda_h_would():
    ours = re.findall(r"X\(unsigned, (cu\w+)", (ROOT / "src/base/device/cuda_api.h").read_text())
    renamed = set(re.findall(r"#define (cu\w+) ", compile_c("#include <cuda.h>", "-E", "-dM").stdout))
    assert "cuMemAlloc" in renamed
    # Its second version takes the same arguments, and older drivers lack it.
    assert renamed & set(ours) == {"cuEventElapsedTime"}


@pytest.mark.device
def test_the_device_passes_its_self_test_which_nvrtc_compiles(tmp_path):
    listing = run("devices", env={"LS_KERNEL_DUMP": str(tmp_path)}).stdout
    assert re.search(rf"(?m)^{TEST_DEVICE} .*\n.*GiB\n  passed the self-test$", listing), listing
    (kernel,) = compile_with_nvrtc(tmp_path)
    assert (kernel.name, kernel.spilled_bytes) == ("self_test", 0)


def test_nvrtc_shows_spills_and_errors(tmp_path):
    source = (ROOT / "src/base/device/dialect.cl").read_text()
    (tmp_path / "crowded.cl").write_text(f"""{source}
        KERNEL(1024) crowded(GLOBAL float *x, int64 rounds) {{
            float sums[96] = {{0}};
            for (int r = 0; r < rounds; r++) {{
                UNROLL for (int i = 0; i < 96; i++) sums[i] = fma(sums[i], x[r], x[i + THREAD]);
            }}
            UNROLL for (int i = 0; i < 96; i++) x[i * 1024 + THREAD] = sums[i];
        }}""")
    (kernel,) = compile_with_nvrtc(tmp_path)
    assert kernel.registers <= 64
    assert kernel.spilled_bytes > 0

    (tmp_path / "crowded.cl").write_text(source + "KERNEL(1) only_opencl(GLOBAL float4x *x) {}")
    with pytest.raises(AssertionError, match="float4x"):
        compile_with_nvrtc(tmp_path)


def test_many_processes_fill_opencls_cache_at_once_and_the_next_reads_it(tmp_path):
    env = {"LS_KERNEL_CACHE": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    with ThreadPoolExecutor() as pool:
        listings = list(pool.map(lambda _: run("devices", env=env).stdout, range(3)))
    (folder,) = tmp_path.iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700
    written = {entry: entry.stat().st_ino for entry in folder.iterdir()}
    assert {entry.suffix for entry in written} == {".bin"}

    listings.append(run("devices", env=env).stdout)
    assert {entry: entry.stat().st_ino for entry in folder.iterdir()} == written
    assert all("passed the self-test" in listing for listing in listings)


def test_a_device_that_flushes_subnormal_numbers_fails_the_self_test():
    listing = run("devices", env={"POCL_EXTRA_BUILD_FLAGS": "-cl-denorms-are-zero"}).stdout
    assert "failed its self-test: in float32 with subnormal numbers" in listing


def test_the_list_heeds_cuda_visible_devices_and_names_the_default():
    listing = run("devices", env=mock_cuda(4) | {"CUDA_VISIBLE_DEVICES": "3,1"}).stdout
    assert re.findall(r"(?m)^cuda.*", listing) == ["cuda:0 Mock GPU 3", "cuda:1 Mock GPU 1"]
    assert "The default here is cuda:0 Mock GPU 3." in listing

    listing = run("devices", env=mock_cuda(4) | {"CUDA_VISIBLE_DEVICES": ""}).stdout
    assert "CUDA finds no device, with CUDA_VISIBLE_DEVICES=''" in listing
    assert "The default here is cpu." in listing
