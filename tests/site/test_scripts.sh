# shellcheck shell=bash
# The project's own guards: the layer check, the package list and the test runner
source "$PINION_SOURCE/tests/lib.sh"

# check_planted FILE LINE: runs the layer check on a tree with that one line in it.
check_planted() {
    rm -rf tree
    mkdir -p "tree/${1%/*}"
    echo "$2" >"tree/$1"
    run "$PINION_SOURCE/scripts/check-layers" tree
}

test_includes_in_this_tree_point_down_the_layers() {
    "$PINION_SOURCE/scripts/check-layers"
}

test_an_include_that_points_up_is_caught() {
    local line
    for line in '#include "pml/pml.h"' ' #  include <pml/pml.h>' '#include "../../pml/pml.h"' \
        '#include "btl/../pml/pml.h"' '#include <mpi.h>' '#include "mpi.h"'; do
        check_planted btl/sm/ring.c "$line"
        expect_status 1
        expect_match stderr '^btl/sm/ring\.c:1: '
    done
    check_planted pml/match.h '#include "btl/btl.h"'
    expect_status 0
}

test_missing_packages_give_one_command_to_a_user_who_may_not_install() {
    # A machine that has every package but two, and no sudo
    mkdir bin
    printf '#!/bin/sh\ncase "$*" in *pmix* | *hwloc*) exit 1 ;; esac\necho installed\n' \
        >bin/dpkg-query
    printf '#!/bin/sh\nexit 1\n' >bin/sudo
    cp "$PINION_SOURCE/scripts/packages" bin
    chmod -R a+rx bin
    run as_user env PATH="$PWD/bin:$PATH" packages build
    expect_status 1
    expect_match stderr "^ +sudo .*apt-get install .*recommends libpmix-dev libhwloc-dev'$"
    as_user env PATH="$PWD/bin:$PATH" packages lint
}

# Gives a copy of the runner the one file of tests that is on standard input.
plant_tests() {
    mkdir -p tests/planted
    cp "$PINION_SOURCE/tests/run" tests
    sed 's/^ *//' >tests/planted/test_planted.sh
    touch config.status Makefile
}

test_the_runner_counts_passes_failures_skips_and_timeouts() {
    plant_tests <<'END'
        # timeout: 2
        test_passes() { echo hidden; }
        test_fails_half_way() { echo shown; false | cat; true; }
        test_skips() { echo 'SKIP: for a reason'; exit 77; }
        test_skips_with_no_reason() { exit 77; }
        test_hangs() { sleep 60; }
END
    run tests/run --no-build --time-factor 1
    expect_status 1
    expect_equal "$(tail -n 1 stdout)" '1 passed, 3 failed'
    expect_match stdout '^skip .*:skips: for a reason$'
    expect_match stdout '^FAIL .*:hangs \(timed out'
    expect_match stdout shown
    expect_no_match stdout hidden
}

test_the_runner_selects_by_name_and_by_mark() {
    plant_tests <<'END'
        # slow
        test_one() { true; }
        test_two() { true; }
END
    expect_equal "$(tests/run --list one)" planted/test_planted:one
    expect_equal "$(tests/run --list --exclude one)" planted/test_planted:two
    run tests/run --no-build --quick
    expect_failure
    expect_match stderr 'no test matches'
}
