/*
 * Preloaded into an engine's daemon, this is the scheduler at its worst: a thread that forks runs
 * again only when its child has been reaped. The main thread does the reaping, and is left alone.
 */
#include <dlfcn.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

pid_t fork(void)
{
    pid_t (*real_fork)(void);
    *(void **)&real_fork = dlsym(RTLD_NEXT, "fork");
    pid_t child = real_fork();
    while (child > 0 && syscall(SYS_gettid) != getpid() && kill(child, 0) == 0)
        usleep(1000);
    return child;
}
