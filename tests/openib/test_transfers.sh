# shellcheck shell=bash
# verbs
source "$PINION_SOURCE/tests/openib/lib.sh"

readonly MIB=$((1 << 20))

both() {
    echo $(($(counter 0 "$1") + $(counter 1 "$1")))
}

# costs BYTES: the posts, registrations and copied bytes of ten more messages, on both sides
costs() {
    local name before=() index=0
    over_verbs prog_traffic same 3 "$1"
    for name in openib_posts openib_registrations pml_copied_bytes; do
        before+=("$(both $name)")
    done
    over_verbs prog_traffic same 13 "$1"
    expect_status 0
    for name in openib_posts openib_registrations pml_copied_bytes; do
        echo $(($(both $name) - before[index++]))
    done
}

test_an_eager_message_takes_one_post() {
    expect_equal "$(costs 8 | xargs)" '10 0 0'
    expect_equal "$(costs 8192 | xargs)" '10 0 0'
}

test_a_cached_buffer_takes_three_posts_and_no_copy_or_registration() {
    built_with RCACHE || skip "built with --disable-registration-cache"
    expect_equal "$(costs 100000 | xargs)" '30 0 0'
    expect_equal "$(costs $((3 * MIB)) | xargs)" '30 0 0'
}

test_a_new_large_buffer_is_put_in_pieces() {
    over_verbs prog_traffic same 1 $((4 * MIB))
    expect_status 0
    expect_counter 0 pml_puts '== 4'
    expect_counter 0 pml_copied_bytes '== 0'
}

test_a_read_only_buffer_is_sent_with_no_copy() {
    over_verbs prog_traffic read-only 3 $((2 * MIB))
    expect_status 0
    expect_counter 0 pml_copied_bytes '== 0'
}

test_memory_that_cannot_be_pinned_is_copied() {
    grep -qs Y /sys/module/secretmem/parameters/enable || skip "memfd_secret is off"
    over_verbs prog_traffic secret 2 300000
    expect_status 0
    expect_counter 0 pml_copied_bytes '== 600000'
}

test_fork_and_system_leave_transfers_intact() {
    over_verbs prog_traffic fork 3 300000
    expect_status 0
}

test_a_busy_peer_is_waited_for_asleep() {
    over_verbs prog_traffic busy 600 2000
    expect_status 0
    expect_counter 0 wait_sleeps '> 0'
}

test_a_user_who_may_lock_8_mib_moves_64_mib_and_1000_buffers() {
    run limited_user $((8 * MIB)) mpirun -n 2 "${OVER_VERBS[@]}" prog_traffic same 1 $((64 * MIB))
    expect_status 0
    expect_counter 0 rcache_evictions '> 0'
    run limited_user $((8 * MIB)) mpirun -n 2 "${OVER_VERBS[@]}" prog_traffic many 1000 40000
    expect_status 0
    expect_counter 1 openib_registrations '> 100'
}
