#!/usr/bin/env bash
# Lints the C++ adapter, and has it and the programs of `repro` drive ADIOS2 on real MPI ranks.
source "$(dirname "$0")/common.sh"

need_debian g++
need_python clang-format 'clang-format==23.1.5'
clang-format --dry-run --Werror --style=file:conformance/adapters/cpp/.clang-format \
    conformance/adapters/cpp/* conformance/src/repro/helpers.h

need_conda adios2-mpich 'libadios2=2.12.1=mpi_mpich*'
BP5_TEST_ADIOS2=$tools/adios2-mpich CXXFLAGS='-Wall -Wextra -Werror' \
    cargo test --locked --test suite -- --ignored cpp::
