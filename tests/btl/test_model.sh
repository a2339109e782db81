# shellcheck shell=bash
# host-only
source "$PINION_SOURCE/tests/lib.sh"

# verify [-DFAULT]: searches every interleaving of ring.pml.
verify() {
    need spin
    spin "$@" -a "$PINION_SOURCE/tests/btl/ring.pml"
    gcc -w -DSAFETY -o pan pan.c
    ./pan -m1000000 >result
    expect_no_match result 'too small|out of memory'
}

test_the_ring_loses_no_record_and_no_wake_up() {
    verify
    expect_match result 'errors: 0$'
    expect_no_match result 'Search not completed'
}

test_a_planted_lost_wake_up_is_caught() {
    local fault
    for fault in NO_MEMBARRIER NO_LAST_LOOK NO_WAKE_FOR_ROOM; do
        verify "-D$fault"
        expect_match result '^pan:1: invalid end state'
    done
}
