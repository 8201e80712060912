# The Python package with the command, on conda-forge's own libraries. docs/install.md says how to build it.
# For conda-forge's staged-recipes, give the source as the url and sha256 of a release, and name the maintainers.
schema_version: 1

package:
  name: lockstep-ddp
  version: 0.1.0

source:
  path: ..

build:
  number: 0
  skip: not linux
  script: ${{ PYTHON }} -m pip install . --no-deps --no-build-isolation --verbose
  python:
    entry_points:
      - lockstep = lockstep.__main__:main

# No MPI and no NVRTC are named, since the command loads those that it finds.
requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - cmake >=3.21
    - ninja
    - pkg-config
  host:
    - python
    - pip
    - scikit-build-core >=0.11,<2
    - expat
    - jansson
    - libarchive
    - libiconv
    - libgomp
    - libsqlite
    - lmdb
    - xxhash
    - yaml
    - zlib
  run:
    - python
    - numpy >=1.24

tests:
  - python:
      imports: [lockstep]
      pip_check: true
  - requirements:
      run: [mpich]
    script:
      - python -m lockstep.examples
      - lockstep train examples/aspirin/config.yaml trainer.max_epochs=1 --out one
      - lockstep train examples/aspirin/config.yaml trainer.max_epochs=1 --out two --ranks 2
      - cmp one/model.safetensors two/model.safetensors

about:
  summary: Trains and runs interatomic potentials, with the same bits on any launch
  license: MIT
  license_file: LICENSE
