# shellcheck shell=bash
# What the tests that need an RDMA device share.
source "$PINION_SOURCE/tests/lib.sh"

readonly OVER_VERBS=(--mca btl 'openib,self' --mca mpi_show_stats 1)

# over_verbs ARGUMENT...: two ranks of this host, which must talk through the device
over_verbs() {
    built_with VERBS || skip "this build has no verbs"
    run mpirun -n 2 "${OVER_VERBS[@]}" "$@"
}

# limited_user BYTES COMMAND...: as an ordinary user, who may lock that much memory
limited_user() {
    built_with VERBS || skip "this build has no verbs"
    (
        ulimit -l "$(($1 / 1024))"
        as_user "${@:2}"
    )
}
