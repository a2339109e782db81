# shellcheck shell=bash
# verbs
source "$PINION_SOURCE/tests/openib/lib.sh"

take_every_path() {
    built_with RCACHE || skip "built with --disable-registration-cache"
    export RELEASE_PATHS_LIBRARY=$PINION_BUILD/test-build/memory/loadable.so
    over_verbs "$@"
}

readonly HARD_PATHS=(munmap raw-munmap mremap-onto shared-file-truncated thread-stack dlclose malloc)

test_every_release_path_delivers_the_new_data() {
    local side path
    for side in send receive; do
        take_every_path prog_stale $side
        expect_status 0
        for path in "${HARD_PATHS[@]}"; do
            expect_match stdout "^$path: fresh"
        done
        expect_counter 0 rcache_hits '>= 25'
        expect_counter 0 rcache_invalidations '>= 25'
        expect_counter 0 pml_copied_bytes '== 0'
    done
}

test_a_blind_cache_fails_that_test() {
    local side path
    for side in send receive; do
        take_every_path --mca memory_monitor blind prog_stale $side
        expect_status 1
        expect_match stderr 'MESSAGES MAY CARRY WRONG DATA'
        for path in "${HARD_PATHS[@]}"; do
            expect_match stdout "^$path: stale"
        done
    done
}

test_with_the_cache_off_nothing_is_kept() {
    take_every_path --mca mpi_leave_pinned 0 prog_stale send
    expect_status 0
    expect_counter 0 rcache_hits '== 0'
}
