/*
 * prog_refuse WHAT COMMAND...: runs the command under a seccomp filter that refuses one thing, as a
 * container or an older kernel would.
 */
#include "seccomp.h"

#include <linux/membarrier.h>
#include <linux/userfaultfd.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const struct refusal {
    const char *name;
    unsigned call, request, error;
} refusals[] = {
    {"userfaultfd", SYS_userfaultfd, 0, EPERM},
    {"uffd-features", SYS_ioctl, UFFDIO_API, EINVAL},
    {"uffd-watches", SYS_ioctl, UFFDIO_REGISTER, EINVAL},
    {"uffd-events", SYS_ioctl, UFFDIO_REGISTER, 0},
    {"mapping-query", SYS_ioctl, _IOWR('f', 17, char[104]), ENOTTY},
    {"robust-list", SYS_get_robust_list, 0, EPERM},
    {"membarrier", SYS_membarrier, 0, EPERM},
    {"membarrier-use", SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, EPERM},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < sizeof(refusals) / sizeof(refusals[0]); i++) {
        if (strcmp(argv[1], refusals[i].name) != 0)
            continue;
        if (seccomp_refuse(refusals[i].call, refusals[i].request, refusals[i].error))
            execvp(argv[2], argv + 2);
        perror("prog_refuse");
        return 1;
    }
    fputs("usage: prog_refuse WHAT COMMAND...\n", stderr);
    return 2;
}
