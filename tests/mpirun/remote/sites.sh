# shellcheck shell=bash disable=SC2016,SC2154,SC2317
# Checks that are run under both orterun and prterun.
source "$PINION_SOURCE/tests/mpirun/remote/engine.sh"
source "$PINION_SOURCE/tests/mpirun/remote/sshd.sh"

check_ssh() {
    make_ssh_hosts one two
    check_handover --host one:2,two:2
    expect_match sshd.two 'Accepted publickey'

    run mpirun --host one,two -n 1 prog_rank : -n 1 --host two prog_rank
    expect_lines stdout 'rank 0 of 2, program 0' 'rank 1 of 2, program 1'

    run mpirun --host one -n 1 --tag-output --timeout 5 sh -c 'echo begun; exec sleep 100'
    expect_failure
    expect_match stdout ',0\]<stdout>: ?begun'
}

# Given only counts, the engines would misplace each of these. 192.0.2.1 is the address of "here".
check_placement() {
    make_ssh_hosts one two
    expect_hosts 'two one two two' --host two:3,root@one -bynode --mca plm_rsh_args '-E ssh.log'
    [[ -e ssh.log ]] || fail "ssh was not given its arguments"
    expect_hosts 'two one one two' --host two,one -n 2 : --host one,two -n 2
    expect_hosts 'one here here' --host one,localhost,192.0.2.1
    check_bindings
}

# From 32 ranks on a host, both engines would start them from threads.
check_short_ranks() {
    skip_if_sanitized "its library must be the first that is loaded"
    hosts_make one
    gcc -shared -fPIC -D_GNU_SOURCE -o late_fork.so \
        "$PINION_SOURCE/tests/mpirun/remote/late_fork.c" -ldl
    sed -i "s|env -i|& LD_PRELOAD=$PWD/late_fork.so|" "$hosts_folder/agent"
    run timeout -k 1 $((20 * PINION_TIME_FACTOR)) mpirun "${hosts_agent[@]}" --host one:32 \
        sh -c 'grep -l late_fork /proc/$PPID/maps' </dev/null
    expect_status 0
    expect_equal "$(wc -l <stdout)" 32
}

check_directly() {
    run "$PINION_MCA_plm_engine" --allow-run-as-root --map-by :OVERSUBSCRIBE -n 3 prog_rank
    expect_status 0
    expect_lines stdout 'rank '{0..2}' of 3, program 0'
}

# imitate NAME WORDS: a scheduler's remote start, which runs WORDS on the host $1. As a scheduler
# does, it ends what is left of the task when they return. There is no sshd to fall back on.
imitate() {
    mkdir -p scheduler
    cat >"scheduler/$1" <<END
#!/bin/sh
echo "\$1" >>"$PWD/started"
read -r pid <"$hosts_folder/\$1.pid" || exit 255
# PRRTE names its files by process ids, and those of different hosts are the same here.
tmp=\$TMPDIR/\$1
mkdir -p "\$tmp"
shift
exec env -i PATH=/usr/bin:/bin HOME="\$HOME" TMPDIR="\$tmp" LSAN_OPTIONS="\$LSAN_OPTIONS" \\
    nsenter --target "\$pid" --net --uts --mount unshare --pid --fork --mount-proc $2
END
    chmod +x "scheduler/$1"
    PATH=$PWD/scheduler:$PATH
}

check_allocated_hosts() {
    expect_hosts 'here one one two'
    expect_lines started one two
    expect_hosts 'here one two one' -bynode
}

# pbs_tmrsh runs its words as they are, with no shell.
check_pbs() {
    hosts_make one two
    imitate pbs_tmrsh '"$@"'
    printf '%s\n' here one one two >nodes
    export PBS_ENVIRONMENT=PBS_BATCH PBS_JOBID=1.here PBS_NODEFILE=$PWD/nodes
    check_allocated_hosts

    rm started
    expect_hosts 'here one' -n 2 "${hosts_agent[@]}"
    [[ ! -e started ]] || fail "plm_rsh_agent was passed over"
}

check_lsf() {
    hosts_make one two
    imitate blaunch 'sh -c "$*"'
    export LSB_JOBID=1 LSB_MCPU_HOSTS='here 1 one 2 two 1 '
    check_allocated_hosts
}

# expect_seen 'A,B ...' COMMAND...: what the ranks on "one" and "two" have in the variables A and B.
expect_seen() {
    A=a B=b run "${@:2}" -n 1 --host two sh -c 'echo "two ${A-},${B-} $HOSTNAME" >>seen' </dev/null
    expect_status 0
    expect_equal "$(sort seen | cut -d ' ' -f 2 | xargs)" "$1"
    expect_no_match seen here
    rm seen
}

check_hydras_options() {
    local first=(-n 1 --host one sh -c 'echo "one ${A-},${B-}" >>seen' :)
    hosts_make one two
    export HOSTNAME=here I_MPI_HYDRA_BOOTSTRAP_EXEC=$hosts_folder/agent MPIEXEC_TIMEOUT=0
    expect_seen 'a,own a,own' mpiexec.hydra -genv B own "${first[@]}"
    expect_seen 'a,own ,own' mpiexec -genv B own -envall "${first[@]}"
    expect_seen ',b a,b' mpiexec.hydra -genvlist B "${first[@]}" -x 'A*'

    # An engine would pass on what Open MPI's files say, and the command that replaces ssh.
    mkdir tools "$HOME/.openmpi"
    echo 'btl_sm_cma = 0' >"$HOME/.openmpi/mca-params.conf"
    printf '#!/bin/sh\n{ prog_rank && pinion-info; } >"report.$(hostname)"\n' >tools/tool
    chmod +x tools/tool
    echo '-n 2 -path tools tool' >job
    printf 'one\ntwo\n' >hosts
    local interface
    interface=$(on_host one ip -o -4 address show scope global | awk '{ print $2 }')
    HYDRA_HOST_FILE=hosts OMPI_MCA_mpi_deadlock=abort \
        run mpiexec -iface "$interface" -configfile job </dev/null
    expect_status 0
    expect_match report.two '^rank 1 of 2'
    expect_match report.two '^  mpi_deadlock = abort '
    expect_match report.two "^  btl_tcp_if_include = $interface "
    expect_match report.two '^  btl_sm_cma = 1 '
}
