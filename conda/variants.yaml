# What conda-forge's own pinning gives a feedstock, for a build outside it.
c_compiler: [gcc]
c_compiler_version: ["14"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
python: ["3.12"]
