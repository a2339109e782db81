# shellcheck shell=bash disable=SC2016
# TCP beside real verbs, on two guests.
# lab
# timeout: 600
source "$PINION_SOURCE/tests/lib.sh"

# `mixed ARGUMENT... PROGRAM` is mpirun on both guests, with rank 1 denied its adapter. From four
# ranks on, rank 0 therefore uses all three transports.
write_launcher() {
    cat >mixed <<'END'
#!/bin/bash
exec mpirun --mca plm_rsh_agent labsh --host node1,node2 --map-by node "${@:1:$#-1}" sh -c '
    [ "$OMPI_COMM_WORLD_RANK" != 1 ] || export PINION_MCA_btl_openib_if_include=absent
    exec $0' "${@: -1}"
END
    chmod +x mixed
}

write_script() {
    cat >script <<'END'
set -eu
./mixed -n 4 --mca mpi_show_stats 1 'prog_steps exchange' 2>mixed.log

on_both=(mpirun --mca plm_rsh_agent labsh --host node1,node2 --mca mpi_show_stats 1)
"${on_both[@]}" prog_steps greet met 2>verbs.log &
until [[ -s met.0 ]]; do sleep 0.1; done
ss --tcp --listening --numeric --processes >listeners
touch met
wait $!

work=$PWD
cd "$PINION_BUILD"
"$PINION_SOURCE/tests/run" --no-build --without host-only --launcher "$work/mixed" "$@"
END
}

test_tcp_sm_and_openib_share_a_job_and_verbs_alone_opens_no_listener() {
    local jobs='^(pml|osc|mpi/p2p)/job_.* -n [45]$|^coll/job_movement -n 5'
    built_with VERBS || skip "this build has no verbs"
    (cd "$PINION_BUILD" && "$PINION_SOURCE/tests/run" --build-only "$jobs")
    write_launcher
    write_script
    "$PINION_SOURCE/tests/lab/lab" -n 2 -t $((550 * PINION_TIME_FACTOR)) -w "$PWD" \
        "bash script '$jobs'" || { cat ./*.log && fail "a job failed"; }

    cp mixed.log stderr
    expect_equal "$(grep -c 'using TCP' stderr)" 1
    expect_counter 0 tcp_connections '== 1'
    expect_counter 0 openib_connections '== 1'
    expect_counter 1 tcp_connections '== 2'
    expect_counter 1 openib_posts '== 0'

    cp verbs.log stderr
    expect_counter 0 openib_connections '== 1'
    expect_counter 0 tcp_connections '== 0'
    expect_match listeners users:
    expect_no_match listeners prog_steps
}
