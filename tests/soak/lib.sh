# shellcheck shell=bash
source "$PINION_SOURCE/tests/lib.sh"

# Starts a job, kills one of its ranks or its mpirun at a random moment, and sees it all end.
kill_one_job() {
    rm -f pids
    mpirun -n 2 "$@" prog_soak 1000 >pids 2>stderr &
    local job=$! victims
    wait_until has_lines pids 2
    mapfile -t victims <pids
    victims+=("$job")
    sleep "0.$((RANDOM % 10))$((RANDOM % 10))"
    kill -KILL "${victims[RANDOM % 3]}"
    wait $job && status=0 || status=$?
    wait_until all_ended pids
    ((status == 137 || status == 1)) || fail "status $status: $(<stderr)"
    expect_no_match stderr 'prog_soak\.c|signal [^9]'
}

# soak [MPIRUN ARGUMENT]...: one job runs for $PINION_SOAK_SECONDS, while others are killed beside it.
soak() {
    local seconds=${PINION_SOAK_SECONDS:-4} kills=0
    mpirun -n 3 --mca mpi_deadlock abort "$@" prog_soak "$seconds" >survivor 2>&1 &
    local survivor=$! end=$((SECONDS + seconds))
    while ((SECONDS < end)); do
        kill_one_job "$@"
        kills=$((kills + 1))
    done
    wait $survivor || fail "$(<survivor)"
    expect_equal "$(grep -c 'checked [1-9]' survivor)" 3
    expect_equal "$(find "$TMPDIR" "$HOME" -mindepth 1)" ''
    grep checked survivor
    echo "$kills jobs were killed"
}
