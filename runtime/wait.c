#include "runtime/wait.h"

#include "runtime/job.h"
#include "runtime/lock.h"
#include "runtime/message.h"
#include "runtime/stats.h"
#include "runtime/thread.h"
#include "util/fd.h"
#include "util/futex.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#define YIELDS_TO_ASK 16

static struct runtime_bell private_bell;
static _Atomic int private_sleeping_ranks;

static _Atomic(struct runtime_bell *) own_bell = &private_bell;
static _Atomic int *sleeping_ranks = &private_sleeping_ranks;
static int sleeping_threads;
static bool core_is_uncontested;

/* A futex cannot be polled together with descriptors, so a thread turns input into rings. */
static struct {
    int watched;
    int epoll, stop;
    pthread_t thread;
} watcher;

void runtime_bell_ring(struct runtime_bell *bell)
{
    /* A write, not a load: it orders the caller's work before the look at the word. */
    uint32_t word = atomic_fetch_or(&bell->word, 0);
    if ((word & 1) && atomic_compare_exchange_strong(&bell->word, &word, word + 1))
        util_futex_wake(&bell->word, INT_MAX);
}

void runtime_wait_share(struct runtime_bell *bell, _Atomic int *count)
{
    own_bell = bell ? bell : &private_bell;
    sleeping_ranks = count ? count : &private_sleeping_ranks;
}

uint32_t runtime_wait_arm(void)
{
    return atomic_fetch_or(&own_bell->word, 1) | 1;
}

bool runtime_wait_sleep(uint32_t armed, int milliseconds)
{
    struct runtime_bell *bell = own_bell;
    struct timespec timeout = {milliseconds / 1000, milliseconds % 1000 * 1000000L};

    runtime_stats.wait_sleeps++;
    if (sleeping_threads++ == 0)
        atomic_fetch_add_explicit(sleeping_ranks, 1, memory_order_relaxed);
    struct runtime_lock_hold hold = runtime_lock_suspend();
    util_futex_wait(&bell->word, armed, &timeout);
    runtime_lock_resume(hold);
    if (--sleeping_threads == 0)
        atomic_fetch_sub_explicit(sleeping_ranks, 1, memory_order_relaxed);
    return atomic_load(&bell->word) != armed;
}

void runtime_wait_wake(void)
{
    runtime_bell_ring(own_bell);
}

static long count_switches(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nivcsw : 0;
}

/*
 * Ranks that sleep outside MPI count as awake, so the kernel is asked whether any took the core.
 * Once many yields have found no taker, the host does not count as oversubscribed until one does.
 */
void runtime_wait_yield(void)
{
    static unsigned yields;
    static long switches;
    long before = core_is_uncontested ? count_switches() : switches;

    struct runtime_lock_hold hold = runtime_lock_suspend();
    /* The lock is not fair: taking it straight back would starve a thread that is still waking. */
    do
        sched_yield();
    while (runtime_lock_wanted() && util_lock_is_free(&runtime_lock.mutex));
    runtime_lock_resume(hold);

    if (runtime_job.oversubscribed && (core_is_uncontested || ++yields % YIELDS_TO_ASK == 0)) {
        switches = count_switches();
        core_is_uncontested = switches == before;
    }
}

bool runtime_wait_oversubscribed(void)
{
    static int cores;

    if (likely(!runtime_job.oversubscribed) || core_is_uncontested)
        return false;
    if (cores == 0) {
        cpu_set_t allowed;
        cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    }
    return runtime_job.local_size - atomic_load_explicit(sleeping_ranks, memory_order_relaxed) >
           cores;
}

static void *watcher_run(void *unused)
{
    for (;;) {
        struct epoll_event event;
        if (epoll_wait(watcher.epoll, &event, 1, -1) != 1)
            continue;
        if (event.data.fd == watcher.stop)
            return unused;
        runtime_wait_wake();
    }
}

static bool watcher_add(int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = fd};
    return epoll_ctl(watcher.epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void watcher_close(void)
{
    if (watcher.epoll >= 0)
        close(watcher.epoll);
    if (watcher.stop >= 0)
        close(watcher.stop);
}

/* Returns 0 or an errno value. */
static int watcher_start(int first_fd)
{
    watcher.epoll = UTIL_FD_GUARDED(epoll_create1(EPOLL_CLOEXEC));
    watcher.stop = UTIL_FD_GUARDED(eventfd(0, EFD_CLOEXEC));
    int error = watcher.epoll >= 0 && watcher.stop >= 0 && watcher_add(watcher.stop) &&
                        watcher_add(first_fd)
                    ? runtime_thread_start(&watcher.thread, "pinion-watch", watcher_run, NULL)
                    : errno;
    if (error)
        watcher_close();
    return error;
}

enum status runtime_wait_watch(int fd)
{
    int error = 0;
    if (watcher.watched == 0)
        error = watcher_start(fd);
    else if (!watcher_add(fd))
        error = errno;
    if (error) {
        runtime_warn("cannot watch a transport's descriptor: %s", strerror(error));
        return STATUS_FAILED;
    }
    watcher.watched++;
    return STATUS_OK;
}

void runtime_wait_unwatch(int fd)
{
    if (watcher.watched == 0 || epoll_ctl(watcher.epoll, EPOLL_CTL_DEL, fd, NULL) != 0)
        return;
    if (--watcher.watched == 0) {
        eventfd_write(watcher.stop, 1);
        runtime_thread_join(watcher.thread);
        watcher_close();
    }
}
