# shellcheck shell=bash
# Choosing transports, and each way that sm has to move a large message
source "$PINION_SOURCE/tests/lib.sh"

# large WORD...: see prog_large.c. The ranks keep their cores, or they would not help each other.
large() {
    run mpirun -n 2 --mca mpi_show_stats 1 prog_large "$@"
    expect_status 0
    expect_no_match stderr '^(mpirun|.*[Ww]arning)'
}

test_transports_are_chosen_by_name() {
    local list
    for list in sm,self vader,self sm ^openib; do
        run mpirun -n 2 --mca btl "$list" prog_large
        expect_status 0
        expect_empty stderr
    done
    run mpirun -n 2 --mca btl self prog_large
    expect_status 1
    expect_match stderr 'no transport reaches rank . on .*btl is "self"'
}

test_ranks_that_disagree_on_sm_are_told() {
    run mpirun -n 1 prog_large : -n 1 -env PINION_MCA_btl self prog_large
    expect_status 1
    expect_match stderr 'disagree on whether to use sm'
}

test_the_receiver_finishes_alone_while_the_sender_is_outside_mpi() {
    large away
    expect_counter 1 sm_cma_bytes '> 5000000'
}

test_memory_from_alloc_mem_is_copied_through_a_mapping() {
    large alloc-send alloc-receive
    expect_counter 0 sm_mapped_bytes '> 0'
    expect_counter 0 sm_cma_bytes '== 0'
    large alloc-send away refuse-first
    expect_counter 1 sm_mapped_bytes '> 5000000'
    large alloc-receive
}

test_messages_arrive_when_cma_is_refused_from_the_start() {
    large refuse-first
    expect_counter 0 sm_cma_bytes '== 0'
    expect_counter 1 sm_cma_bytes '== 0'
}

test_messages_arrive_when_cma_is_refused_later() {
    large refuse-later
    large refuse-later alloc-receive
    large refuse-writes alloc-send
    # Oversubscribed ranks pull whole messages, so the refusal meets a transfer under way.
    run taskset -c 0 mpirun -n 2 prog_large refuse-later
    expect_status 0
}

test_messages_arrive_between_undumpable_ranks() {
    run as_user mpirun -n 2 --mca mpi_show_stats 1 prog_large undumpable alloc-send
    expect_status 0
    expect_counter 1 sm_cma_bytes '== 0'
    expect_counter 1 sm_mapped_bytes '== 0'
}

test_no_wake_up_is_lost_with_or_without_membarrier() {
    local refusal
    for refusal in '' membarrier membarrier-use; do
        mpirun -n 12 --mca mpi_deadlock abort ${refusal:+prog_refuse $refusal} prog_sleeping
    done
}

test_each_way_can_be_forced() {
    PINION_MCA_btl_sm_copy=pull large huge
    expect_counter 1 sm_cma_bytes '> 25000000'
    expect_counter 1 sm_tray_bytes '== 0'
    expect_counter 1 pml_gets '> 10'
    PINION_MCA_btl_sm_copy=cma large
    expect_counter 1 sm_cma_bytes '> 0'
    expect_counter 1 sm_tray_bytes '< 100000'
    PINION_MCA_btl_sm_copy=cma large refuse-writes
    PINION_MCA_btl_sm_copy=bounce large huge refuse-first
    PINION_MCA_btl_sm_copy=bounce large away
}

test_a_message_that_is_lent_stays_eager() {
    run mpirun -n 2 --mca mpi_show_stats 1 --mca btl_sm_copy pull --mca mpi_deadlock abort prog_loans
    expect_status 0
    expect_counter 0 pml_gets '== 0'
    expect_counter 1 pml_gets '== 0'
    mpirun -n 2 --mca btl_sm_copy pull --mca mpi_deadlock abort prog_loans refuse-later
}

# bounce RANKS WORD...: see prog_bounce.c
bounce() {
    run mpirun -n "$1" --mca mpi_show_stats 1 --mca btl_sm_copy bounce prog_bounce "${@:2}"
    expect_status 0
}

test_answers_travel_in_bounce_buffers_in_a_job_of_any_size() {
    local ranks
    for ranks in 2 70; do
        bounce "$ranks" answers
        expect_counter 0 sm_tray_bytes '> 3800000'
        expect_counter 1 sm_tray_bytes '> 3800000'
        expect_counter 0 sm_inbox_records '< 40'
    done
}

test_a_one_way_stream_gets_a_large_ring() {
    bounce 2 answers one-way answers
    expect_counter 0 sm_rings_opened '== 2'
    expect_counter 1 sm_rings_opened '== 1'
    expect_counter 0 sm_tray_bytes '> 7600000'
    expect_counter 0 sm_tray_bytes '< 10000000'
}

test_answers_that_would_fit_a_ring_travel_in_bounce_buffers() {
    bounce 2 2000 answers
    expect_counter 0 sm_tray_bytes '> 350000'
    # The streams leave large rings. Without CMA, a receiver that is kept waiting pulls nothing.
    PINION_MCA_btl_sm_cma=0 bounce 2 one-way back 200000 answers
    expect_counter 0 sm_tray_bytes '> 38000000'
    expect_counter 1 sm_tray_bytes '> 38000000'
}

test_the_other_ways_get_their_trials() {
    (($(nproc) >= 2)) || skip "ranks that share a core only pull"
    run mpirun -n 2 --mca mpi_show_stats 1 prog_bounce 200000 answers
    expect_status 0
    expect_counter 0 sm_cma_bytes '>= 600000'
    expect_counter 1 sm_cma_bytes '>= 600000'
    # The receiver's choice says how the sender stores.
    PINION_MCA_btl_sm_cma=0 bounce 2 200000 one-way
    expect_counter 0 sm_streamed_bytes '>= 1200000'
}

test_more_long_messages_than_are_invited_at_once_all_arrive() {
    local way
    for way in auto bounce pull cma; do
        mpirun -n 2 --mca btl_sm_copy "$way" --mca mpi_deadlock abort prog_bounce windows
    done
    # Now an invitation that is lost cannot be made up for.
    mpirun -n 2 --mca btl_sm_cma 0 --mca mpi_deadlock abort prog_bounce windows
}

# partners RANKS PATTERN: see prog_partners.c
partners() {
    run mpirun -n "$1" --mca mpi_show_stats 1 --mca mpi_deadlock abort prog_partners "$2"
    expect_status 0
}

test_rings_follow_a_rank_to_its_new_partners() {
    partners 14 turns
    expect_counter 0 sm_rings_opened '>= 22'
}

test_partners_that_stay_outside_mpi_keep_no_other_from_a_ring() {
    partners 15 away
    expect_counter 0 sm_rings_opened '>= 14'
}

test_a_rank_that_holds_all_bounce_buffers_holds_up_no_other() {
    partners 3 hoard
    expect_counter 0 sm_tray_bytes '>= 32 * 8000'
}

test_eager_messages_from_many_ranks_wait_for_one_that_is_outside_mpi() {
    partners 12 crowd
    expect_counter 11 sm_tray_bytes '>= 40000'
}

test_ranks_that_all_talk_a_little_need_only_their_inboxes() {
    partners 40 everyone
    expect_counter 7 sm_inbox_records '>= 4 * 39'
    expect_counter 7 sm_rings_opened '== 0'
    expect_counter 7 sm_tray_bytes '== 0'
}

test_bounce_buffers_keep_their_bytes_in_traffic_both_ways() {
    local ranks
    for ranks in 2 3 12 40; do
        run mpirun -n "$ranks" --mca mpi_show_stats 1 prog_bounce mixed
        expect_status 0
        expect_counter 1 sm_tray_bytes '> 0'
    done
}

test_a_rank_with_no_room_does_without_rings_and_bounce_buffers() {
    # The segment is a sparse file. In KiB, this limit is past the inboxes and before the rest.
    run mpirun --mca mpi_show_stats 1 --mca btl_sm_copy bounce -n 1 prog_bounce answers : \
        -n 1 bash -c 'ulimit -f 1000 && exec prog_bounce answers'
    expect_status 0
    expect_counter 0 sm_tray_bytes '> 0'
    expect_counter 1 sm_tray_bytes '== 0'
    expect_counter 1 sm_rings_opened '== 0'
}

test_streams_arrive_whole_at_a_reader_that_keeps_up() {
    mpirun -n 2 prog_streams
    mpirun -n 4 prog_streams
}
