# shellcheck shell=bash disable=SC2317
# slow
source "$PINION_SOURCE/tests/mpirun/remote/sites.sh"

test_ranks_run_over_ssh() {
    use_engine orterun
    need_sshd
    isolated check_ssh
}

test_ranks_run_where_they_were_mapped() {
    use_engine orterun
    need_sshd
    isolated check_placement
}

test_a_job_ends_even_if_its_ranks_end_at_once() {
    use_engine orterun
    isolated check_short_ranks
}

test_ranks_run_in_an_imitated_pbs_job() {
    use_engine orterun
    isolated check_pbs
}

test_ranks_run_in_an_imitated_lsf_job() {
    use_engine orterun
    isolated check_lsf
}

test_hydras_options_reach_other_hosts() {
    use_engine orterun
    isolated check_hydras_options
}

test_programs_run_without_mpirun() {
    use_engine orterun
    isolated check_directly
}

check_readme() {
    unset PINION_MCA_btl
    make_ssh_hosts node1 node2
    mpicc -o pingpong "$PINION_SOURCE/examples/pingpong.c"
    sed -n '/^## Two hosts/,/^```$/p' "$PINION_SOURCE/README.md" | sed '1,/^```sh/d; $d' >example
    run on_host node1 bash -e example
    expect_status 0
    expect_match stdout '^node1$'
    expect_match stdout '^node2$'
    expect_match stdout '^ +8 +[0-9.]+ +[0-9.]+$'
    expect_match sshd.node2 'Accepted publickey'
}

test_two_host_example_of_the_readme_runs() {
    need orterun
    need_sshd
    isolated check_readme
}
