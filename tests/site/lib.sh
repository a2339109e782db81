# shellcheck shell=bash
# What the tests of the installed tree share.
source "$PINION_SOURCE/tests/lib.sh"

project=$PINION_SOURCE/tests/site/project
version=$(sed -n 's/^VERSION = //p' "$PINION_BUILD/Makefile")
export project version

# expect_ring_ran: the last `run` was project/ring.c, as two ranks of Pinion.
expect_ring_ran() {
    expect_status 0
    expect_empty stderr
    expect_match stdout '^library: Pinion'
    expect_match stdout '^ranks: 2$'
}

# expect_built_for_pinion PROGRAM: project/ring.c got all of Pinion's flags, and runs by itself.
expect_built_for_pinion() {
    local hooks=no
    ! built_with RCACHE || hooks=yes
    run env -u LD_LIBRARY_PATH mpirun -n 2 "$1"
    expect_ring_ran
    expect_match stdout "^hooks: $hooks$"
    expect_match stdout '^PINION_MPI is defined$'
}

# needed_libraries PROGRAM: in the order that the loader searches them
needed_libraries() {
    readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'
}
