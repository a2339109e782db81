# shellcheck shell=bash
# A binary that MPICH 5 built in the standard ABI runs on Pinion.
# slow
# packaging
# timeout: 600
source "$PINION_SOURCE/tests/site/lib.sh"

# Puts an mpicc_abi on PATH: the one that is there, or conda-forge's.
find_mpich() {
    local cache=$XDG_CACHE_HOME/pinion-tests
    PATH+=:$cache/mpich/bin
    if ! command -v mpicc_abi >/dev/null; then
        command -v micromamba >/dev/null || skip "needs MPICH 5's mpicc_abi, or micromamba to get it"
        micromamba create --quiet --yes --root-prefix "$cache/micromamba" --prefix "$cache/mpich" \
            --channel conda-forge 'mpich=5'
    fi
    export MPICH_CC=$CC
}

test_a_binary_from_mpich_runs_by_the_library_path_alone() {
    find_mpich
    mpicc_abi -o ring "$project/ring.c"
    run env LD_LIBRARY_PATH="$PINION_PREFIX/lib" mpirun -n 2 ./ring
    expect_ring_ran
    expect_no_match stdout PINION_MPI
}

# C lets a function be declared twice only with the same type.
test_prototypes_and_constants_agree_with_mpichs_header() {
    find_mpich
    {
        echo '#include <mpi.h>'
        mpicc -E -P "$PINION_PREFIX/include/mpi.h" | tr -s '\n ' ' ' | tr ';' '\n' |
            sed -n '/PMPI_/s/$/;/p'
        awk '{ print "_Static_assert((intptr_t)" $1 " == " $2 ", \"" $1 "\");" }' \
            "$PINION_SOURCE/tests/site/interface/constants"
    } >agree.c
    expect_match agree.c 'PMPI_Send '
    mpicc_abi -fsyntax-only agree.c
}
