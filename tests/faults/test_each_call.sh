# shellcheck shell=bash disable=SC2317
# slow
# timeout: 300
source "$PINION_SOURCE/tests/faults/lib.sh"

check_faults() {
    mount -t tmpfs none /dev/shm
    fail_each_call 0
    fail_each_call 1
    expect_failed memfd_create fallocate accept4 connect PMIx_{Init,Get,Put,Commit,Fence,Finalize}
    [[ -n $PINION_SANITIZER ]] || expect_failed calloc mmap
    expect_equal "$(find /dev/shm "$TMPDIR" "$HOME" -mindepth 1)" ''
    expect_equal "$(pgrep '^(prog|pini|mpi)' || true)" ''
}

test_each_failed_call_ends_in_the_right_result_or_a_clear_error() {
    isolated check_faults
}
