#!/bin/bash
# The benchmarks' one command: it runs every kind of row, and its arithmetic is right.
# slow
# host-only
source "$PINION_SOURCE/tests/lib.sh"

benchmarks=$PINION_SOURCE/benchmarks

need_namespace() {
    need unshare ip
    unshare --net --map-root-user true 2>/dev/null || unshare --net true 2>/dev/null ||
        skip "no network namespace can be made"
}

test_every_kind_of_row_gives_a_figure() {
    need_namespace
    local row rows=(latency/8 latency/4099+3 rewritten/70000 allocmem/70000 stream/8 strided/999
        allreduce/800@3 posted/99 posted-any/99 unexpected/99 unexpected-any/99 threads/8 idle/20
        memory/64@3 latency/8@3 startup@2 tcp-stream/8 beside-tcp/8 cold/5000+3
        exchange{,-cold,-rewritten}/5000 {,pack-,loop-}{particles,indexed,face,face-{x,y,z}}/9
        moved/8@3 barrier@3 {bcast,reduce,allgather,alltoall}/800@3 pss/64@3)
    ! built_with FORTRAN || rows+=(from-{c,header,module,typed}/8)
    run "$benchmarks/run" --libraries pinion --rounds 1 --time 0.001 "${rows[@]}"
    expect_status 0
    for row in "${rows[@]}"; do
        expect_match benchmark-results/medians.txt "^pinion ${row/+/\\+} -?[0-9]"
    done
}

test_patterns_pick_rows_and_those_they_are_judged_against() {
    run "$benchmarks/run" --list 'bcast/8@*' pack-face/128 chooser-cold/9
    expect_status 0
    expect_equal "$(awk '{ printf "%s=%s ", $1, $2 }' stdout)" "$(printf '%s ' \
        bcast/8@{2,8,32}=0.90 loop-face/128=own 'pack-face/128=1.20*loop-face/128' \
        'chooser-cold/9=1.10*forced')"
    run "$benchmarks/run" --list table 'nothing*'
    expect_status 2
    expect_match stderr 'neither a group nor a row'
}

test_only_stale_programs_are_built() {
    need_namespace
    local command=("$benchmarks/run" --libraries pinion --build startup@2)
    local program=benchmark-results/pinion/startup
    "${command[@]}"
    echo marked >"$program"
    "${command[@]}"
    expect_match "$program" '^marked$'
    echo 'from other sources' >"$program.recipe"
    "${command[@]}"
    expect_match "$program" MPI_Init
    [[ ! -e benchmark-results/samples.txt ]] || fail "--build ran a job"
}

test_the_floor_runs_with_no_mpi() {
    need_namespace
    (($(nproc) >= 2)) || skip "the floor spins on two processors"
    run "$benchmarks/run" --libraries floor --rounds 1 --time 0.001 latency/8 stream/70001+3
    expect_status 0
    expect_match stdout '^\| latency, 8 B +\| +[0-9.]+ \|'
    expect_match stdout '^\| stream/70001\+3 +\| +[0-9.]+ \|'
}

test_samples_are_kept_only_in_the_wanted_placement() {
    need_namespace
    (($(nproc) >= 2)) || skip "the probe spins on two processors"
    local command=("$benchmarks/run" --libraries pinion --rounds 1 --time 0.001 latency/8)
    "${command[@]}" --crossing 0:1000000000
    expect_match benchmark-results/samples.txt '^pinion latency/8 '
    "${command[@]}" --crossing 0:0
    expect_empty benchmark-results/samples.txt
    "${command[@]}" --crossing 1000000000
    expect_match benchmark-results/samples.txt '^pinion latency/8 [0-9.e-]+ near$'
    "${command[@]}" --crossing 0
    expect_match benchmark-results/samples.txt '^pinion latency/8 [0-9.e-]+ far$'
    expect_equal "$(grep -cE '^\| latency, 8 B +\| +[0-9]' benchmark-results/table.md)" 1
}

test_jobs_that_take_turns_give_a_sample_for_each() {
    need_namespace
    local way command=("$benchmarks/run" --libraries pinion --rounds 1 --time 0.003 --turns 3)
    "${command[@]}" chooser-exchange/70000 latency/8@3 allgather/8@3 startup@2
    for way in pinion bounce pull cma; do
        expect_equal "$(grep -c "^$way chooser-exchange/70000 " benchmark-results/samples.txt)" 3
    done
    expect_equal "$(grep -c '^pinion latency/8@3 ' benchmark-results/samples.txt)" 3
    expect_equal "$(grep -cE '^pinion (allgather|startup)' benchmark-results/samples.txt)" 2
    # The others do not wait for the turn of a job that has failed.
    run "${command[@]}" --timeout 1000 nonsense/8 latency/8@3
    expect_status 1
    expect_match benchmark-results/pinion/plain@2.log.failed 'no such kind of row'
}

test_turns_alternate_and_do_not_overlap() {
    head -c 8 /dev/zero >queue
    prog_turns a 2:queue >>order &
    prog_turns b 2:queue >>order
    wait $!
    expect_match order '^((aabb){3}|(bbaa){3})$'
}

test_a_job_that_fails_is_named() {
    need_namespace
    run "$benchmarks/run" --libraries pinion --rounds 1 nonsense/8
    expect_status 1
    expect_match stderr '^pinion failed'
    expect_match benchmark-results/pinion/plain@2.log.failed 'no such kind of row'
}

test_the_ratio_is_of_medians_to_the_best_peer() {
    printf '%s\n' 'floor a 1' 'intel a 8' 'pinion a 2' 'pinion a 3' 'pinion a 90' 'pinion b 4' \
        'pinion b 5' 'ucx a 6' | awk -f "$benchmarks/median.awk" >medians
    printf '%s\n' 'a 0.70 first' 'b 1.25*a second' >rows
    awk -v libraries='pinion ucx intel floor' -f "$benchmarks/table.awk" medians rows |
        tr -s ' ' >table
    expect_match table '^\| first \| 3.00 \| 6.00 \| 8.00 \| 1.00 \| 0.50 \| 0.70 \| yes \|$'
    expect_match table '^\| second \| 4.50 \| \| \| \| 1.50 \| 1.25\* \| NO \|$'
    expect_match table '^1 of 2 targets met'
}

test_the_choice_is_judged_against_the_best_forced_way_and_no_peer() {
    printf '%s\n' 'pinion a 6' 'bounce a 8' 'cma a 5' 'ucx a 1' 'pinion b 2' 'cma b 1' \
        'ucx b 4' >medians
    printf '%s\n' 'a 1.10*forced' 'b 0.70' >rows
    awk -v libraries='pinion ucx bounce cma' -v forced='bounce cma' -f "$benchmarks/table.awk" \
        medians rows | tr -s ' ' >table
    expect_match table '^\| a .* \| 1.20 \| 1.10\* \| NO \|$'
    expect_match table '^\| b .* \| 0.50 \| 0.70 \| yes \|$'
}

test_the_plot_has_logarithmic_axes() {
    printf '%s\n' 'pinion latency/1+0 0.5' 'pinion latency/8192+0 5' >medians
    printf '%s\n' 'latency/1+0 1.10' 'latency/8192+0 1.10' >rows
    awk -v libraries=pinion -f "$benchmarks/plot.awk" medians rows >plot.svg
    expect_match plot.svg "points='60.0,257.2 280.0,87.2 '"
}
