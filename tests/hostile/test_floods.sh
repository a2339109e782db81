# shellcheck shell=bash
source "$PINION_SOURCE/tests/lib.sh"

flood() {
    run mpirun -n 2 --mca mpi_show_stats 1 --mca mpi_deadlock abort "$@"
}

test_two_million_unmatched_messages_take_under_200_mib() {
    flood prog_flood unmatched 2000000 8 200
    expect_status 0
    expect_counter 1 pml_throttles '== 0'
}

test_a_tenth_of_them_take_a_tenth_of_that() {
    flood prog_flood unmatched 200000 8 20
    expect_status 0
}

test_a_hang_past_the_budget_names_it() {
    flood --mca pml_unexpected_limit 1M prog_flood unmatched 200000 8 3
    expect_status 1
    expect_match stderr '^rank 0: MPI_Send to rank 1.*held back.*pml_unexpected_limit'
    expect_match stderr '^rank 1: holds senders back.*pml_unexpected_limit \(1048576 bytes\)'
}

test_a_fast_sender_and_a_slow_receiver_stay_flat() {
    local count
    for count in 40000 400000; do
        flood --mca pml_unexpected_limit 2M prog_flood slow $count 1000 6
        expect_status 0
        expect_counter 1 pml_throttles '> 0'
    done
}

test_without_the_budget_the_slow_receiver_grows() {
    skip_if_sanitized 'growth is not measured under a sanitizer'
    flood --mca pml_unexpected_limit 4G prog_flood slow 400000 1000 6
    expect_status 1
    expect_match stderr 'grew by'
}
