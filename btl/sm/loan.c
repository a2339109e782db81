/*
 * Loans. Where one copy beats two, the sender of an eager message offers its buffer for a few
 * microseconds, and copies the message as usual if the receiver has not taken it by then.
 *
 * The sender's `loan` word holds the loan's deadline, and whichever side replaces that decides the
 * outcome. The receiver copies first. If it is too late, what it read may be anything, but the
 * sender's fragments will overwrite it. So neither side ever depends on the other.
 */
#include "btl/sm/sm.h"

#include "util/clock.h"

/* The sender waits, even in MPI_Isend, so this bounds the wait if the eager limit is raised. */
#define LOAN_MAX MIB

enum {
    TAKEN,
    DECLINED
};

bool sm_lend(struct btl_endpoint *endpoint, const void *data, size_t length, btl_offer_fn *offer,
             void *argument)
{
    static uint64_t deadline;
    struct btl_chooser **chooser = &sm_peer_of(endpoint)->choosers[SM_LOANS];
    sm_peer_of(endpoint)->to_follow[btl_chooser_class(length)] = SM_BOTH_WAYS;
    if (length > LOAN_MAX || !runtime_params.btl_sm_cma || runtime_wait_oversubscribed())
        return false;

    struct btl_choice lends = {.way = runtime_params.btl_sm_copy != COPY_BOUNCE};
    if (runtime_params.btl_sm_copy == COPY_AUTO)
        lends = btl_chooser_pick(chooser, length, 2);
    if (!lends.way && !lends.timed)
        return false;
    uint64_t start = util_now(), now = start, outcome = DECLINED;
    if (lends.way) {
        /* Time for the receiver to come, and to copy at a rate at which a loan would not pay. */
        outcome = deadline = size_max(start + 4000 + length / 2, deadline + 1);
        atomic_store_explicit(&sm.own->loan, deadline, memory_order_relaxed);
        bool offered = offer(argument, (struct btl_key){(uintptr_t)data, deadline});
        for (; offered && now < deadline && atomic_load(&sm.own->loan) == deadline;
             now = util_now())
            endpoint->btl->poll();
        atomic_compare_exchange_strong(&sm.own->loan, &outcome, DECLINED);
    }
    if (lends.timed)
        btl_chooser_learn_message(*chooser, length, lends.way, start, now);
    return outcome == TAKEN;
}

bool sm_borrow(struct btl_endpoint *endpoint, struct btl_key loan, void *to, size_t length)
{
    bool copied = to && util_now() < loan.token &&
                  sm_copy_now(endpoint, false, to, (struct btl_key){loan.address, 0}, length);
    return atomic_compare_exchange_strong(&sm_peer_of(endpoint)->shared->loan, &loan.token,
                                          copied ? TAKEN : DECLINED) &&
           copied;
}
