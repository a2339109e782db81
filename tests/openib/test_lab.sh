# shellcheck shell=bash disable=SC2016
# Real verbs with no adapter: these run the other tests in guests, on Soft-RoCE.
# lab
# timeout: 900
source "$PINION_SOURCE/tests/lib.sh"

# in_lab GUESTS COMMAND: in the build folder. Coverage counts add up in node1's own layer, which is
# quick, and come home at the end.
in_lab() {
    local work=$PWD
    built_with VERBS || skip "this build has no verbs"
    cd "$PINION_BUILD" || exit
    "$PINION_SOURCE/tests/run" --build-only /job_ ^openib/
    if (($1 == 1)) && grep -qs ACTIVE /sys/class/infiniband/*/ports/*/state; then
        bash -c "$2"
    else
        "$PINION_SOURCE/tests/lab/lab" -n "$1" -t $((850 * PINION_TIME_FACTOR)) -w "$work" \
            "$2 && find . -name '*.gcda' | cpio --create --format newc --quiet >$work/counts"
        cpio --extract --unconditional --quiet <"$work/counts"
    fi
}

readonly RUN='"$PINION_SOURCE/tests/run" --no-build --without host-only --without lab'
# One rank uses no transport, and the rest are slow in a guest for no more of openib than their kin.
readonly LEFT_OUT=' -n (1|9|11)( |$)|btl_sm|job_forms -n 5|job_reductions -n 7|any_time_threads'\
'|io/job_(model -n 5|shared_threads)|job_datareps'
readonly TWO_HOSTS='--mca plm_rsh_agent labsh --host node1,node2 --map-by node'

test_the_verbs_tests_pass_on_one_guest() {
    in_lab 1 "$RUN ^openib/"
}

test_the_mpi_tests_pass_over_openib_alone() {
    in_lab 1 "$RUN --exclude '$LEFT_OUT' --mpirun-args '--mca btl openib,self' /job_"
}

# With two ranks, these would only repeat the test above. It also runs the two slowest.
test_the_mpi_tests_pass_over_openib_and_sm_on_two_guests() {
    in_lab 2 "$RUN --exclude '$LEFT_OUT|job_passive|job_empty_blocks' \
        --mpirun-args '$TWO_HOSTS --mca btl openib,sm,self' \
        '^(pml|coll|datatype|osc|mpi/(p2p|coll|comm|topo|win))/job_.* -n [3-7]\$'"
}

test_a_port_that_is_down_is_named() {
    built_with VERBS || skip "this build has no verbs"
    run "$PINION_SOURCE/tests/lab/lab" 'ip link set eth0 down
        mpirun -n 2 --mca btl openib,self prog_traffic same 1 8'
    expect_status 1
    expect_match stdout 'on node1: no transport reaches rank . on node1.* rxe0:1 is down'
}

# One boot serves two jobs. In one, a rank of each guest cannot use its adapter. Under the other a
# link goes down, and its interface loses its address too, as it may under NetworkManager.
two_jobs() {
    local flags=/run/lab/flags mpirun="mpirun $1 --mca mpi_show_stats 1" mixed outage
    mkdir $flags
    $mpirun -n 4 bash -c 'all=(a a a,efa a,no_srq); exec prog_adapter ${all[PMIX_RANK]}' >mixed 2>&1 &
    mixed=$!
    $mpirun -n 4 --mca btl openib,self prog_outage $flags >outage 2>&1 &
    outage=$!
    wait $mixed || return
    until [[ $(cd $flags && echo *) == '0 1 2 3' ]]; do
        kill -0 $outage || return
        sleep 0.2
    done
    ip link set eth0 down
    ip address flush dev eth0
    : >$flags/down
    sleep 10
    ip address add 10.77.0.1/24 dev eth0
    ip link set eth0 up
    : >$flags/up
    wait $outage
}

test_two_guests_mix_openib_with_tcp_and_survive_a_link_that_is_down_for_10_s() {
    built_with VERBS || skip "this build has no verbs"
    run "$PINION_SOURCE/tests/lab/lab" -n 2 -t $((300 * PINION_TIME_FACTOR)) -w . \
        "$(declare -f two_jobs); two_jobs '$TWO_HOSTS'"
    cat mixed outage
    expect_status 0

    mv mixed stderr
    expect_counter 0 openib_connections '== 1'
    expect_equal "$(grep -c 'using TCP' stderr)" 1
    expect_match stderr 'rank 2 on node1: using TCP.* a:1 is not InfiniBand or RoCE'

    mv outage stderr
    expect_counter 0 openib_reconnections '> 0'
    expect_counter 2 openib_reconnections '> 0'
}
