# Shortcuts over the CMake presets. `make help` lists them.

JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
FUZZ ?= xyz npz dump dft containers store config model pickle nequip foundation checkpoint
FUZZ_SECONDS ?= 600
CHAOS_KILLS ?= 240
CHAOS_SEED ?= 1
SETUP ?= scripts/setup.sh
MAKEFLAGS += --no-print-directory

TOOLS := . scripts/env.sh &&
PYTHON := .tools/venv/bin/python
PYTEST := $(PYTHON) -m pytest
SIDE_BY_SIDE = -n $(JOBS) --maxprocesses 4
PEER = "$(or $(PEER_PYTHON),.tools/peer/bin/python)"
LAUNCH_TESTS := $(addprefix tests/cli/test_,launch.py signals.py faults.py)
RANGE_TESTS := tests/pytorch $(addprefix tests/python/test_,ase_calculator.py batch_prediction.py)
LAMMPS_TREE = "$(or $(LAMMPS_SOURCE),.tools/lammps/source)"

# $(call cmake_build,PRESET,FOLDER,TARGETS)
cmake_build = $(TOOLS) cmake --preset $(1) --log-level=WARNING $(CMAKE_ARGS) && \
	cmake --build $(2) --parallel $(JOBS) --target $(3)
# $(call run_ctest,FOLDER,JOBS) [OPTION...]
run_ctest = $(TOOLS) ctest --test-dir $(1) --output-on-failure --no-tests=error --timeout 600 --parallel $(2)
need_data = test -d "$(DATA)" || { echo "make $@ needs DATA=folder: see bench/README.md" >&2; exit 2; }

# No target is a file.
.PHONY: $(shell sed -n 's/^\([a-z][a-z0-9-]*\):.*/\1/p' Makefile)
.NOTPARALLEL:

## Building

build: ## Build build/lockstep; installs nothing
	@$(call cmake_build,release,build,lockstep_cli lockstep_inference)

demo: ## Install what is missing, build, and train aspirin on two ranks
	@$(SETUP) mpi
	@$(MAKE) build
	$(TOOLS) build/lockstep train examples/aspirin/config.yaml --ranks 2 --out runs/demo --fresh

install: build ## Install the command, libraries, headers and manual: [PREFIX=/usr/local]
	@$(TOOLS) cmake --install build $(if $(PREFIX),--prefix "$(PREFIX)")

wheel: ## Build the Python package for any Linux, in dist/; needs micromamba, mamba or conda
	@$(SETUP) --python portable
	@JOBS=$(JOBS) scripts/portable.sh wheel

package: ## Build the installed files for any Linux, as an archive in dist/; needs the same
	@$(SETUP) --python portable
	@JOBS=$(JOBS) scripts/portable.sh archive

lammps: setup-lammps staged ## Build the LAMMPS plug-in in build/lammps: [LAMMPS_HEADERS=src folder] [LAMMPS_ARGS=...]
	@$(TOOLS) cmake -S lammps -B build/lammps --log-level=WARNING -DCMAKE_PREFIX_PATH="$(CURDIR)/build/installed" \
		-DLAMMPS_HEADERS="$(abspath $(LAMMPS_HEADERS))" $(LAMMPS_ARGS) && cmake --build build/lammps --parallel $(JOBS)

clean: ## Remove build/; keeps runs/ and .tools/
	rm -rf build

help: ## Show this list
	@awk -F ':.*## ' '/^## / {printf "%s%s\n", gap, substr($$0, 4); gap = "\n"} \
		/^[a-z0-9-]+:.*## / {printf "  make %-19s %s\n", $$1, $$2}' Makefile

## Checks that every change must pass. Each installs what it needs, and pytest takes [PYTEST_ARGS=...]

test: test-c test-python ## Run the C and Python tests

test-c: build-tests ## Run only the C tests
	@$(call run_ctest,build,$(JOBS))

test-python: build-tests ## Run only the Python tests
	@$(SETUP) test
	@$(TOOLS) $(PYTEST) $(SIDE_BY_SIDE) --dist loadfile $(PYTEST_ARGS)

test-lammps: lammps ## Test the pair style in Debian's LAMMPS
	@$(SETUP) python-opencl
	@$(TOOLS) $(PYTEST) $(SIDE_BY_SIDE) tests/lammps $(PYTEST_ARGS)

test-openmpi5: build-tests ## Run the tests of launches, signals and faults under conda-forge's Open MPI 5
	@$(SETUP) openmpi5
	@$(TOOLS) LS_MPIEXEC="$(CURDIR)/.tools/openmpi5/bin/mpiexec" \
		$(PYTEST) $(SIDE_BY_SIDE) --dist loadfile -m "not long" $(LAUNCH_TESTS) $(PYTEST_ARGS)

# Oclgrind's tests are about the kernels, which no sanitizer sees.
sanitize: build-sanitize ## Run the C tests under AddressSanitizer and UndefinedBehaviorSanitizer
	@$(call run_ctest,build/sanitize,$(JOBS)) --exclude-regex oclgrind

lint: ## Check layout, static analysis, types and layering
	@$(SETUP) lint
	@$(call cmake_build,test,build,all)
	@$(TOOLS) scripts/lint.sh

format: ## Lay out the C and Python sources
	@$(SETUP) lint
	@$(TOOLS) scripts/lint.sh --fix

## Longer checks

test-gpu: ## Run the device tests under CUDA, if it has a GPU, and under OpenCL: [GPUS="cuda:1 opencl:1"]
	@$(SETUP) gpu
	@$(call cmake_build,test,build,all)
	@$(TOOLS) tests/support/each_device.sh $(GPUS)

test-dynamics: build-tests lammps ## Compare ASE and LAMMPS on a device with the CPU, for every network: [LS_TEST_DEVICE=cuda:0]
	@$(SETUP) python-opencl
	@$(TOOLS) $(PYTEST) tests/lammps/slow_dynamics.py $(PYTEST_ARGS)

test-package: ## Have pip compile the package from the sdist and from a git URL, and use it
	@$(SETUP) package
	@$(TOOLS) $(PYTEST) tests/distribution/test_source.py $(PYTEST_ARGS)

test-wheel: wheel package ## Use the wheel and the archive in a bare Debian, and under two MPIs; needs root
	@$(SETUP) bare
	@$(MAKE) build
	@$(TOOLS) $(PYTEST) tests/distribution/test_wheel.py $(PYTEST_ARGS)

test-ranges: ## Test the Python package with the oldest and the newest Python, NumPy, ASE, torch and Lightning
	@$(SETUP) ranges
	@$(MAKE) build
	@$(TOOLS) .tools/oldest/bin/python -m pytest $(RANGE_TESTS) -k "not muon" $(PYTEST_ARGS)
	@$(TOOLS) .tools/newest/bin/python -m pytest $(RANGE_TESTS) $(PYTEST_ARGS)

test-lammps-source: setup-lammps-source staged ## Compile a LAMMPS with the pair style in its tree, and test it: [LAMMPS_SOURCE=folder]
	@$(TOOLS) JOBS=$(JOBS) tests/lammps/from_source.sh in-tree $(LAMMPS_TREE) $(PYTEST_ARGS)

test-lammps-plugin: setup-lammps-source staged ## Compile a LAMMPS that loads the plug-in, and test it: [LAMMPS_SOURCE=folder]
	@$(TOOLS) JOBS=$(JOBS) tests/lammps/from_source.sh plug-in $(LAMMPS_TREE) $(PYTEST_ARGS)

test-lightning: build-tests ## Run the long PyTorch tests: nequip-train on two ranks, torch.compile (needs g++), Slurm, examples
	@$(SETUP) test
	@$(TOOLS) $(PYTEST) -m long tests/pytorch tests/docs $(PYTEST_ARGS)

test-nequip: build-tests lammps ## Run the long tests with nequip: every architecture, nequip-compile (needs g++), older releases
	@$(SETUP) nequip
	@$(TOOLS) $(PYTEST) tests/cli/slow_nequip.py $(PYTEST_ARGS)

test-couplings: build-tests ## Run the guide's examples with dftd3, phonopy and i-PI
	@$(SETUP) couplings
	@$(TOOLS) $(PYTEST) tests/docs/slow_couplings.py $(PYTEST_ARGS)

test-torchsim: build-tests ## Run the guide to TorchSim, and that package's own checks of a model
	@$(SETUP) torchsim
	@$(TOOLS) .tools/torchsim/bin/python -m pytest tests/docs/slow_torchsim.py $(PYTEST_ARGS)

test-foundation: build-tests lammps ## Compare with the real mace-torch and sevenn, in each form of their models
	@$(SETUP) foundation
	@$(TOOLS) $(PYTEST) tests/cli/slow_mace.py tests/cli/slow_sevennet.py $(PYTEST_ARGS)

test-chaos: build-tests ## Kill and resume runs at random, and compare their bytes: [CHAOS_KILLS=240] [CHAOS_SEED=1]
	@$(SETUP) test
	@$(TOOLS) CHAOS_KILLS=$(CHAOS_KILLS) CHAOS_SEED=$(CHAOS_SEED) $(PYTEST) -s tests/cli/test_chaos.py $(PYTEST_ARGS)

test-mpich: build-tests ## Run the MPI tests and the command under MPICH
	@$(SETUP) mpich
	@$(call cmake_build,test,build,test_mpich_world)
	@export LS_MPIEXEC=mpiexec.mpich && $(call run_ctest,build/tests/mpi,1) -C mpich --exclude-regex '^mpi_world'
	@LS_MPIEXEC=mpiexec.mpich tests/mpi/same_model.sh build/lockstep "--ranks 2"
	@$(TOOLS) LS_MPIEXEC=mpiexec.mpich $(PYTEST) $(LAUNCH_TESTS) $(PYTEST_ARGS)

test-cluster: build-tests ## Run the MPI tests and the command on two nodes made of network namespaces, and under a private Slurm
	@$(SETUP) cluster
	@export LS_MPIEXEC="$(CURDIR)/scripts/two_nodes.sh" TEST_NODES=2 && $(call run_ctest,build/tests/mpi,1)
	@tests/mpi/same_model.sh build/lockstep "" scripts/two_nodes.sh -n 3
	@$(TOOLS) $(PYTEST) tests/cluster $(PYTEST_ARGS)

test-neon: ## Cross-compile for Arm, and check under qemu that NEON gives this machine's bytes
	@$(SETUP) neon
	@$(call cmake_build,release,build,lockstep_cli)
	@$(call cmake_build,neon,build/neon,lockstep_cli)
	@tests/neon/same_bytes.sh build/lockstep build/neon/lockstep

fuzz: ## Fuzz each parser for ten minutes: [FUZZ="xyz npz"] [FUZZ_SECONDS=60]
	@$(SETUP) fuzz
	@$(call cmake_build,fuzz,build/fuzz,$(addprefix fuzz_,$(FUZZ)))
	@$(TOOLS) tests/fuzz/run.sh $(FUZZ_SECONDS) $(FUZZ)

## Benchmarks, which bench/README.md describes. Each takes [BENCH_ARGS=...]

bench: ## Time training and inference, beside nequip and alone: DATA=folder [PEER_PYTHON=python with nequip]
	@$(need_data)
	@$(SETUP) $(if $(PEER_PYTHON),mpi,bench)
	@$(MAKE) bench-programs
	@$(TOOLS) $(PEER) bench/run.py "$(DATA)" $(BENCH_ARGS)

bench-gpu: ## Time dynamics and training on a GPU, and each kernel: DATA=folder [PEER_PYTHON=python with nequip]
	@$(need_data)
	@$(SETUP) $(if $(PEER_PYTHON),build,bench-gpu)
	@$(MAKE) bench-programs
	@$(TOOLS) $(PEER) bench/gpu.py "$(DATA)" $(BENCH_ARGS)

bench-foundation: ## Time 7net-0 and a MACE beside sevenn, mace-torch and symmetrix-xl: DATA=folder
	@$(need_data)
	@$(SETUP) bench-foundation
	@$(MAKE) bench-programs
	@$(TOOLS) $(PYTHON) bench/foundation.py "$(DATA)" $(BENCH_ARGS)

bench-fine-tuning: ## Fine-tune a model on 20 frames, with and without replay: DATA=folder PARENT=model
	@$(need_data)
	@$(SETUP) python
	@$(MAKE) bench-programs
	@$(TOOLS) $(PYTHON) bench/fine_tuning.py "$(DATA)" "$(PARENT)" $(BENCH_ARGS)

bench-accuracy: ## Train on public sets, and check the radial tables: DATA=folder
	@$(need_data)
	@$(SETUP) --system python
	@$(MAKE) bench-programs
	@$(TOOLS) python3 bench/accuracy.py "$(DATA)" $(BENCH_ARGS)

bench-pools: ## Measure folders of 10,000 files, and selection from a million frames
	@$(SETUP) python
	@$(MAKE) build
	@$(TOOLS) $(PYTHON) bench/pools.py $(BENCH_ARGS)

bench-data: ## Time reading beside ASE, and training on a million frames
	@$(SETUP) python
	@$(MAKE) build
	@$(TOOLS) $(PYTHON) bench/large_data.py $(BENCH_ARGS)

bench-uncertainty: ## Check a committee's expected errors at twice its temperature, and run the loop of active learning
	@$(SETUP) python
	@$(MAKE) build
	@$(TOOLS) $(PYTHON) bench/uncertainty.py $(BENCH_ARGS)
	@rm -rf build/active_learning
	@$(TOOLS) PYTHONPATH=python $(PYTHON) examples/active_learning/loop.py build/active_learning

bench-strategies: ## Time the strategies beside torch's DDP: [PEER_PYTHON=python with torch]
	@$(SETUP) $(if $(PEER_PYTHON),mpi,bench)
	@$(call cmake_build,release,build,bench_wide)
	@$(TOOLS) $(PEER) bench/strategies.py $(BENCH_ARGS)

bench-lightning: ## Time the Lightning strategies beside torch's DDP and ZeRO, with their memory
	@$(SETUP) test
	@$(MAKE) build
	@$(TOOLS) PYTHONPATH=python $(PYTHON) bench/lightning_strategies.py $(BENCH_ARGS)

bench-lammps: ## Time LAMMPS on one and two ranks, beside the bare library: DATA=folder
	@$(need_data)
	@$(MAKE) lammps
	@$(call cmake_build,release,build,bench_infer)
	@$(TOOLS) python3 bench/molecular_dynamics.py "$(DATA)" $(BENCH_ARGS)

# Steps of the targets above.

build-tests:
	@$(SETUP) test-c
	@$(call cmake_build,test,build,all)

build-sanitize:
	@$(SETUP) test-c
	@$(call cmake_build,sanitize,build/sanitize,all)

bench-programs:
	@$(call cmake_build,release,build,bench_programs)

staged: build
	@$(TOOLS) cmake --install build --prefix build/installed >/dev/null

setup-lammps:
	@$(SETUP) $(if $(LAMMPS_HEADERS),mpi,lammps)

setup-lammps-source:
	@$(SETUP) cxx mpi python-opencl $(if $(LAMMPS_SOURCE),,lammps-source)
