/*
 * prog_refuse WHAT COMMAND...: runs the command under a seccomp filter that refuses one thing, as a
 * container or an older kernel would.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct refusal {
    const char *name;
    unsigned call, request; /* an ioctl's request, or 0 */
    unsigned error;         /* with 0 the call does nothing, and seems to succeed */
} refusals[] = {
    {"userfaultfd", SYS_userfaultfd, 0, EPERM},
    {"uffd-features", SYS_ioctl, UFFDIO_API, EINVAL},
    {"uffd-watches", SYS_ioctl, UFFDIO_REGISTER, EINVAL},
    {"uffd-events", SYS_ioctl, UFFDIO_REGISTER, 0},
    {"mapping-query", SYS_ioctl, _IOWR('f', 17, char[104]), ENOTTY},
    {"robust-list", SYS_get_robust_list, 0, EPERM},
};

static int refuse(const struct refusal *refusal)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refusal->call, refusal->request ? 0 : 2, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refusal->request, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | refusal->error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof(steps) / sizeof(steps[0]), steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < sizeof(refusals) / sizeof(refusals[0]); i++) {
        if (strcmp(argv[1], refusals[i].name) != 0)
            continue;
        if (refuse(&refusals[i]) == 0)
            execvp(argv[2], argv + 2);
        perror("prog_refuse");
        return 1;
    }
    fputs("usage: prog_refuse WHAT COMMAND...\n", stderr);
    return 2;
}
