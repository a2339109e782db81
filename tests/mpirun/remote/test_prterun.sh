# shellcheck shell=bash
# slow
# packaging
# timeout: 400
source "$PINION_SOURCE/tests/mpirun/remote/sites.sh"
source "$PINION_SOURCE/tests/mpirun/remote/slurm.sh"

test_ranks_run_over_ssh() {
    use_engine prterun
    need_sshd
    isolated check_ssh
}

test_ranks_run_where_they_were_mapped() {
    use_engine prterun
    need_sshd
    isolated check_placement
}

test_a_job_ends_even_if_its_ranks_end_at_once() {
    use_engine prterun
    isolated check_short_ranks
}

test_ranks_run_in_an_imitated_pbs_job() {
    use_engine prterun
    isolated check_pbs
}

test_ranks_run_in_an_imitated_lsf_job() {
    use_engine prterun
    isolated check_lsf
}

test_hydras_options_reach_other_hosts() {
    use_engine prterun
    isolated check_hydras_options
}

test_programs_run_without_mpirun() {
    use_engine prterun
    isolated check_directly
}

test_ranks_run_in_a_slurm_without_pmix() {
    use_engine prterun
    need_slurm
    isolated check_slurm_without_pmix
}
