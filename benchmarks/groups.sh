# shellcheck shell=bash
# The groups whose rows follow a rule, as lines of "GROUP ROW TARGET". targets.txt has the others,
# and says how a target is written.

# Each power of two, and between them an odd size whose buffers are not aligned.
sweep_rows() {
    local kind size
    for kind in latency stream; do
        for ((size = 1; size <= 64 << 20; size *= 2)); do
            echo "sweep $kind/$size+0 1.10"
            if ((size >= 2 && size < 64 << 20)); then
                echo "sweep $kind/$((size * 3 / 2 | 1))+3 1.10"
            fi
        done
    done
}

collective_rows() {
    local ranks
    for ranks in 2 8 32; do
        printf 'collectives %s 0.90\n' "barrier@$ranks" \
            {bcast,reduce,allreduce,allgather,alltoall}/{8,8192,262144}@$ranks
    done
}

datatype_rows() {
    local row shapes=(particles/{500,20000} indexed/{500,20000} face-{x,y,z}/64 face/128)
    printf 'datatypes %s 0.80\n' "${shapes[@]}"
    for row in "${shapes[@]}"; do
        echo "pack loop-$row own"
        echo "pack pack-$row 1.20*loop-$row"
    done
}

# The `moved` rows come first, while the pair has hardly met. Two ranks have nobody else to visit.
job_size_rows() {
    local row
    for row in moved/{8,65536} latency/{8,1024,16384,65536,1048576,4194304} exchange/200000; do
        echo "job-size $row@2 own"
        echo "job-size $row@128 1.10*$row@2"
    done
}

chooser_rows() {
    local kind size
    for kind in latency cold rewritten exchange exchange-cold exchange-rewritten; do
        for size in 8 32 128 512 2048 8192 65536; do
            echo "chooser chooser-$kind/$((size << 10)) 1.10*forced"
        done
    done
}

generated_rows() {
    sweep_rows
    collective_rows
    datatype_rows
    job_size_rows
    chooser_rows
}
