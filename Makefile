# Shortcuts over the CMake presets. `make help` lists them.

JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
CMAKE_ARGS ?=
FUZZ ?= xyz npz store config model pickle nequip checkpoint
FUZZ_SECONDS ?= 600
SETUP ?= scripts/setup.sh
TOOLS := . scripts/env.sh &&
MAKEFLAGS += --no-print-directory

# $(call cmake_build,PRESET,FOLDER,TARGET)
cmake_build = $(TOOLS) cmake --preset $(1) --log-level=WARNING $(CMAKE_ARGS) && \
	cmake --build $(2) --parallel $(JOBS) --target $(3)
run_ctest = $(TOOLS) ctest --test-dir $(1) --output-on-failure --no-tests=error --timeout 600 --parallel $(2)

.PHONY: build install demo test test-mpich test-cluster sanitize fuzz lint format bench bench-data bench-strategies clean help
.PHONY: build-tests build-sanitize test-c test-python test-package test-nequip
.PHONY: setup-lammps staged lammps test-lammps test-lammps-plugin bench-lammps
.PHONY: test-neon bench-programs bench-accuracy
.PHONY: test-chaos test-lightning bench-lightning
.NOTPARALLEL:

build: ## Build build/lockstep; installs nothing
	@$(call cmake_build,release,build,lockstep_cli lockstep_inference)

install: build ## Install the command, libraries and headers: [PREFIX=/usr/local]
	@$(TOOLS) cmake --install build --prefix "$(PREFIX)"

demo: ## Install what is missing, build, and train aspirin on two ranks
	@$(SETUP) build
	@$(MAKE) build
	$(TOOLS) build/lockstep train examples/aspirin/config.yaml --ranks 2 --out runs/demo --fresh

setup-lammps:
	@$(SETUP) $(if $(LAMMPS_HEADERS),build,lammps)

staged: build
	@$(TOOLS) cmake --install build --prefix build/installed >/dev/null

lammps: setup-lammps staged ## Build the LAMMPS plug-in in build/lammps, for Debian's LAMMPS or [LAMMPS_HEADERS=src folder] [LAMMPS_ARGS=...]
	@$(TOOLS) cmake -S lammps -B build/lammps --log-level=WARNING -DCMAKE_PREFIX_PATH="$(CURDIR)/build/installed" \
		-DLAMMPS_HEADERS="$(abspath $(LAMMPS_HEADERS))" $(LAMMPS_ARGS) && cmake --build build/lammps --parallel $(JOBS)

test: test-c test-python ## Install what is missing, and run the C and Python tests

build-tests:
	@$(SETUP) --system test
	@$(call cmake_build,test,build,all)

test-c: build-tests ## Run only the C tests
	@$(call run_ctest,build,$(JOBS))

test-python: build-tests ## Run only the Python tests: [PYTEST_ARGS=tests/python]
	@$(SETUP) test
	@$(TOOLS) .tools/venv/bin/python -m pytest -n $(JOBS) --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

test-package: ## Build the Python package in each way, install it in clean environments, and use it
	@$(SETUP) package
	@$(TOOLS) .tools/venv/bin/python -m pytest tests/distribution $(PYTEST_ARGS)

test-lammps: lammps ## Install Debian's LAMMPS if it is missing, and test the pair style in it
	@$(SETUP) python
	@$(TOOLS) .tools/venv/bin/python -m pytest -n $(JOBS) --maxprocesses 4 tests/lammps $(PYTEST_ARGS)

test-lammps-plugin: ## The same tests in conda-forge's LAMMPS, which loads the plug-in; needs micromamba
	@$(SETUP) python
	@$(MAKE) staged
	@$(TOOLS) tests/lammps/in_conda.sh $(PYTEST_ARGS)

test-lightning: build-tests ## Run the long PyTorch tests: nequip-train on two ranks, torch.compile (needs g++), Slurm, examples
	@$(SETUP) test
	@$(TOOLS) .tools/venv/bin/python -m pytest -m long tests/pytorch $(PYTEST_ARGS)

test-chaos: build-tests ## Kill and resume runs at random, and compare their bytes: [CHAOS_KILLS=240] [CHAOS_SEED=1]
	@$(SETUP) test
	@$(TOOLS) CHAOS_KILLS=$(or $(CHAOS_KILLS),240) CHAOS_SEED=$(or $(CHAOS_SEED),1) .tools/venv/bin/python -m pytest -s tests/cli/test_chaos.py

test-nequip: build-tests ## Run the long tests with nequip: every architecture, nequip-compile (needs g++), older releases
	@$(SETUP) nequip
	@$(TOOLS) .tools/venv/bin/python -m pytest tests/cli/slow_nequip.py $(PYTEST_ARGS)

test-mpich: ## Install MPICH if it is missing, and run the MPI tests and the command under it
	@$(SETUP) mpich
	@$(call cmake_build,mpich,build/mpich,mpi_tests lockstep_cli)
	@$(call run_ctest,build/mpich/tests/mpi,1)
	@tests/mpi/same_model.sh build/mpich/lockstep "--ranks 2"
	@$(TOOLS) LOCKSTEP=build/mpich/lockstep MPIEXEC=mpiexec.mpich .tools/venv/bin/python -m pytest \
		$(addprefix tests/cli/test_,launch.py signals.py faults.py) $(PYTEST_ARGS)

test-cluster: ## Run the MPI tests and the command on two nodes made of network namespaces, and under a private Slurm
	@$(SETUP) cluster
	@$(call cmake_build,cluster,build/cluster,mpi_tests lockstep_cli)
	@$(call run_ctest,build/cluster/tests/mpi,1)
	@tests/mpi/same_model.sh build/cluster/lockstep "" scripts/two_nodes.sh -n 3
	@$(TOOLS) LOCKSTEP=build/cluster/lockstep .tools/venv/bin/python -m pytest tests/cluster $(PYTEST_ARGS)

test-neon: ## Cross-compile for Arm, and check under qemu that NEON gives this machine's bytes
	@$(SETUP) neon
	@$(call cmake_build,release,build,lockstep_cli)
	@$(call cmake_build,neon,build/neon,lockstep_cli)
	@tests/neon/same_bytes.sh build/lockstep build/neon/lockstep

build-sanitize:
	@$(SETUP) --system test
	@$(call cmake_build,sanitize,build/sanitize,all)

sanitize: build-sanitize ## Run the C tests under AddressSanitizer and UndefinedBehaviorSanitizer
	@$(call run_ctest,build/sanitize,$(JOBS))

fuzz: ## Fuzz each parser for ten minutes: [FUZZ="xyz npz"] [FUZZ_SECONDS=60]
	@$(SETUP) fuzz
	@$(call cmake_build,fuzz,build/fuzz,$(addprefix fuzz_,$(FUZZ)))
	@$(TOOLS) tests/fuzz/run.sh $(FUZZ_SECONDS) $(FUZZ)

lint: ## Check layout, static analysis, types and layering
	@$(SETUP) lint
	@$(call cmake_build,test,build,all)
	@$(TOOLS) scripts/lint.sh

format: ## Lay out the C and Python sources
	@$(SETUP) lint
	@$(TOOLS) scripts/lint.sh --fix

bench-programs:
	@$(call cmake_build,release,build,bench_programs)

bench: ## Time training and inference, beside nequip and alone: DATA=folder [PEER_PYTHON=python with nequip] [BENCH_ARGS=...]
	@test -d "$(DATA)" || { echo "make bench needs DATA=folder: see bench/README.md" >&2; exit 2; }
	@$(SETUP) $(if $(PEER_PYTHON),build,bench)
	@$(MAKE) bench-programs
	@$(TOOLS) "$(or $(PEER_PYTHON),.tools/peer/bin/python)" bench/run.py "$(DATA)" $(BENCH_ARGS)

bench-accuracy: ## Train on two public sets for 8 minutes each, and check the radial tables: DATA=folder [BENCH_ARGS=...]
	@test -d "$(DATA)" || { echo "make bench-accuracy needs DATA=folder: see bench/README.md" >&2; exit 2; }
	@$(SETUP) --system python
	@$(MAKE) bench-programs
	@$(TOOLS) python3 bench/accuracy.py "$(DATA)" $(BENCH_ARGS)

bench-data: ## Time reading beside ASE, and training on a million frames: [BENCH_ARGS=...]
	@$(SETUP) python
	@$(MAKE) build
	@$(TOOLS) .tools/venv/bin/python bench/large_data.py $(BENCH_ARGS)

bench-strategies: ## Time the strategies beside torch's DDP: [PEER_PYTHON=python with torch] [BENCH_ARGS=...]
	@$(SETUP) $(if $(PEER_PYTHON),build,bench)
	@$(call cmake_build,release,build,bench_wide)
	@$(TOOLS) "$(or $(PEER_PYTHON),.tools/peer/bin/python)" bench/strategies.py $(BENCH_ARGS)

bench-lammps: lammps ## Time LAMMPS on one and two ranks, beside the bare library: DATA=folder [BENCH_ARGS=...]
	@$(call cmake_build,release,build,bench_infer)
	@$(TOOLS) python3 bench/molecular_dynamics.py "$(DATA)" $(BENCH_ARGS)

bench-lightning: ## Time the Lightning strategies beside torch's DDP and ZeRO, with their memory: [BENCH_ARGS=...]
	@$(SETUP) test
	@$(MAKE) build
	@$(TOOLS) PYTHONPATH=python .tools/venv/bin/python bench/lightning_strategies.py $(BENCH_ARGS)

clean: ## Remove build/; keeps runs/ and .tools/
	rm -rf build

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-16s %s\n", $$1, $$2}' Makefile
