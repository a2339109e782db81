# shellcheck shell=bash
# A user's correct program is clean under memory checkers, and a wrong one is still caught.
# slow
source "$PINION_SOURCE/tests/site/lib.sh"

# ring.c, less one free()
write_leaking_ring() {
    sed '/free(out);/d' "$project/ring.c" >leak.c
}

test_address_and_leak_sanitizers_report_only_the_users_faults() {
    [[ $PINION_SANITIZER != *thread* ]] || skip 'the library is built for ThreadSanitizer'
    export LSAN_OPTIONS=suppressions=$PINION_PREFIX/share/pinion/lsan.supp:print_suppressions=0
    mpicc -g -fsanitize=address -o ring "$project/ring.c"
    expect_built_for_pinion ./ring

    write_leaking_ring
    mpicc -g -fsanitize=address -o leak leak.c
    run mpirun -n 2 ./leak
    expect_failure
    expect_match stderr 'in pass_around .*leak\.c'
}

test_leak_sanitizer_alone_is_clean() {
    skip_if_sanitized 'the library is built for another sanitizer'
    export LSAN_OPTIONS=suppressions=$PINION_PREFIX/share/pinion/lsan.supp:print_suppressions=0
    LSAN_OPTIONS+=:fast_unwind_on_malloc=0
    mpicc -g -fsanitize=leak -o ring "$project/ring.c"
    expect_built_for_pinion ./ring
}

test_valgrind_reports_only_the_users_faults() {
    local valgrind=(valgrind --quiet --error-exitcode=9 --leak-check=full
        --suppressions="$PINION_PREFIX/share/pinion/valgrind.supp")
    need valgrind
    skip_if_sanitized 'valgrind cannot run a sanitized program'
    mpicc -g -o ring "$project/ring.c"
    run mpirun -n 2 "${valgrind[@]}" ./ring
    expect_ring_ran

    write_leaking_ring
    mpicc -g -o leak leak.c
    run "${valgrind[@]}" ./leak
    expect_status 9
    expect_match stderr 'pass_around \(leak\.c'
}
