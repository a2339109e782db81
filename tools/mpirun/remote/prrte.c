#include "tools/mpirun/remote/prrte.h"

#include "tools/mpirun/plan/allocation.h"
#include "tools/mpirun/remote/agent.h"
#include "tools/mpirun/remote/starter.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>

/* A longer list of hosts goes in a file. The kernel's limit is 128 KiB. */
#define HOST_WORD_LIMIT (32 * KIB)

/* The two engines differ in little but spelling. */
struct dialect {
    char *const *options;
    const char *parameter_option;
    const char *interface_parameter; /* for the daemons' own traffic */
    const char *shell_module; /* the module that starts daemons through an agent such as ssh */
};

static const struct dialect dialects[] = {
    [ENGINE_PRTERUN] =
        {
            /* In this personality it tells each process its place, as orterun does. */
            .options = (char *const[]){"--personality", "ompi", NULL},
            .parameter_option = "--prtemca",
            .interface_parameter = "prte_if_include",
            .shell_module = "ssh",
        },
    [ENGINE_ORTERUN] =
        {
            .parameter_option = "--mca",
            .interface_parameter = "oob_tcp_if_include",
            .shell_module = "rsh",
        },
};

/* ---- How the daemons start ---- */

/* Adds all but the value of a parameter such as plm_ssh_agent. */
static void add_shell_parameter(struct words *command, const struct dialect *dialect,
                                const char *name)
{
    words_add(command, dialect->parameter_option);
    words_add_format(command, "plm_%s_%s", dialect->shell_module, name);
}

/*
 * A scheduler ends a task when the command that it started returns, so the daemon must not detach.
 * Every agent then stays alive, and only the job's first host is sure to be able to run one.
 */
static void keep_daemons_attached(struct words *command, const struct dialect *dialect)
{
    words_add(command, "--leave-session-attached");
    add_shell_parameter(command, dialect, "no_tree_spawn");
    words_add(command, "1");
    add_shell_parameter(command, dialect, "num_concurrent");
    words_add_format(command, "%d", HOST_LIMIT);
}

/*
 * Adds the scheduler's command that takes the place of ssh, if there is one. An engine that was
 * built with the library of PBS or LSF uses that, and ignores this.
 */
static bool find_schedulers_agent(struct words *agent)
{
    enum scheduler scheduler = allocation_scheduler();
    if (scheduler == SCHEDULER_LSF)
        return words_add_program_path(agent, "blaunch");
    /* The engines split an agent at spaces and colons. */
    if (scheduler != SCHEDULER_PBS || strpbrk(starter_path(), " :") ||
        !words_add_program_path(agent, AGENT_PBS_PROGRAM))
        return false;
    words_release(agent);
    words_add_format(agent, "%s " AGENT_OPTION, starter_path());
    return true;
}

/* Every build of the engines knows Slurm's srun and Grid Engine's qrsh. */
static void add_remote_start(struct words *command, const struct dialect *dialect,
                             const struct mapping *mapping)
{
    struct words agent = {0};
    if (runtime_params.plm_rsh_agent[0]) {
        add_shell_parameter(command, dialect, "agent");
        words_add(command, runtime_params.plm_rsh_agent);
        words_add(command, dialect->parameter_option);
        words_add(command, "plm");
        words_add(command, dialect->shell_module);
    } else if (allocation_scheduler() == SCHEDULER_SGE) {
        keep_daemons_attached(command, dialect);
    } else if (mapping->allocated && find_schedulers_agent(&agent)) {
        /* Hosts that the user named are left to ssh, as the scheduler may not know those names. */
        add_shell_parameter(command, dialect, "agent");
        words_add_all(command, agent.items);
        keep_daemons_attached(command, dialect);
    }
    words_release(&agent);
}

/*
 * A daemon would fork the ranks in threads, while its main thread reaps them. If a rank ends before
 * its thread has noted the process id, the daemon waits for it for ever. That is so in Open MPI 4.1
 * and up to PRRTE 4.1 (openpmix/prrte#2713).
 */
static void fork_in_main_thread(struct words *command, const struct dialect *dialect)
{
    words_add(command, dialect->parameter_option);
    words_add_all(command, (char *[]){"odls_base_max_threads", "0", NULL});
}

/* ---- Where the ranks go ---- */

/*
 * Whether the engine, given only each host's count of ranks, would place them as the mapping does.
 * It would not in an allocation, where it goes by the scheduler's slots, or for several programs.
 * Also, orterun moves this host to the front.
 */
static bool counts_are_enough(const struct plan *plan, const struct hosts *hosts)
{
    if (plan->options.program_count > 1 || allocation_scheduler() != SCHEDULER_NONE)
        return false;
    size_t length = 0;
    const struct mapped_rank *rank = plan->mapping.ranks, *end = rank + plan->mapping.size;
    for (int h = 0; h < hosts->count; h++) {
        const struct host *host = &hosts->items[h];
        if (h > 0 && host_is_local(host->name))
            return false;
        for (int i = 0; i < host->slots && rank < end; i++)
            if (strcmp(rank++->host, host->name) != 0)
                return false;
        length += strlen(host->name) + sizeof ":1000000";
    }
    return rank == end && length <= HOST_WORD_LIMIT;
}

static bool has_own_address(const char *host, const struct ifaddrs *interfaces, int flags)
{
    struct addrinfo hints = {.ai_family = AF_INET, .ai_flags = flags}, *found;
    if (getaddrinfo(host, NULL, &hints, &found) != 0)
        return false;
    in_addr_t address = ((struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr;
    freeaddrinfo(found);
    for (const struct ifaddrs *own = interfaces; own; own = own->ifa_next)
        if (own->ifa_addr && own->ifa_addr->sa_family == AF_INET &&
            ((struct sockaddr_in *)own->ifa_addr)->sin_addr.s_addr == address)
            return true;
    return false;
}

/*
 * The engines know this host by its addresses too, and orterun by any name that has one of them.
 * But orterun finds it in a file of ranks only under its own name. It would also look up the name
 * on every line, so it is told not to, and each name is looked up once here.
 */
static struct name_index find_own_aliases(const struct hosts *hosts, bool look_up)
{
    struct name_index aliases = {0};
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return aliases;
    for (int h = 0; h < hosts->count; h++) {
        const char *name = hosts->items[h].name;
        if (has_own_address(name, interfaces, look_up ? 0 : AI_NUMERICHOST))
            name_index_add(&aliases, name, strlen(name), 0);
    }
    freeifaddrs(interfaces);
    return aliases;
}

/* The engine takes each line that no rank uses for a free slot. */
static void add_free_slots(struct words *lines, const struct hosts *all, const struct hosts *used)
{
    for (const struct host *host = all->items; host < all->items + all->count; host++) {
        int free_slots = host->slots;
        for (int u = 0; u < used->count; u++)
            if (strcmp(used->items[u].name, host->name) == 0)
                free_slots -= used->items[u].slots;
        while (free_slots-- > 0)
            words_add(lines, host->name);
    }
}

static bool write_host_map(struct host_map *map, const struct plan *plan, const struct hosts *hosts,
                           enum param_engine engine)
{
    bool look_up = engine == ENGINE_ORTERUN && !plan->mapping.allocated && !plan->options.dry_run;
    struct name_index aliases = find_own_aliases(hosts, look_up);
    struct words lines = {0};
    for (int rank = 0; rank < plan->mapping.size; rank++) {
        const char *host = plan->mapping.ranks[rank].host;
        bool is_alias = name_index_find(&aliases, host, strlen(host)) != NAME_ABSENT;
        words_add(&lines, is_alias ? host_local_name() : host_without_user(host));
    }
    if (plan->options.all_hosts)
        add_free_slots(&lines, &plan->options.programs[0].hosts, hosts);
    /* A rank's line cannot name a user, but the engine learns users from the lines left over. */
    for (int h = 0; h < hosts->count; h++)
        if (strchr(hosts->items[h].name, '@'))
            words_add(&lines, hosts->items[h].name);

    bool written = host_map_write(map, &lines);
    words_release(&lines);
    name_index_release(&aliases);
    return written;
}

static bool add_layout(struct words *command, struct host_map *map, const struct plan *plan,
                       enum param_engine engine)
{
    struct hosts hosts = host_map_count(plan->mapping.ranks, plan->mapping.size);
    bool added = true;
    const struct hosts *offered =
        plan->options.all_hosts ? &plan->options.programs[0].hosts : &hosts;
    if (counts_are_enough(plan, offered)) {
        words_add_all(command, (char *[]){"--map-by", "slot:OVERSUBSCRIBE", "--host", NULL});
        host_map_add_counts(command, offered);
    } else {
        added = write_host_map(map, plan, &hosts, engine);
        if (engine == ENGINE_ORTERUN)
            words_add_all(command, (char *[]){"--mca", "if_base_do_not_resolve", "1", NULL});
        words_add_all(command, (char *[]){"--map-by", "seq:OVERSUBSCRIBE", "--default-hostfile",
                                          map->path, NULL});
    }
    hosts_release(&hosts);
    return added;
}

bool prrte_add_arguments(struct words *command, struct host_map *map, const struct plan *plan,
                         enum param_engine engine)
{
    const struct dialect *dialect = &dialects[engine];
    const struct options *options = &plan->options;
    words_add_all(command, dialect->options);
    words_add_all(command, (char *[]){"--allow-run-as-root", "--bind-to", "none", NULL});
    add_remote_start(command, dialect, &plan->mapping);
    fork_in_main_thread(command, dialect);
    if (options->launcher.interface) {
        words_add(command, dialect->parameter_option);
        words_add(command, dialect->interface_parameter);
        words_add(command, options->launcher.interface);
    }
    if (options->timeout > 0) {
        words_add(command, "--timeout");
        /* Its clock starts before the ranks', which must have time to say what they wait for. */
        words_add_format(command, "%ld", options->timeout + 3L);
    }
    if (!add_layout(command, map, plan, engine))
        return false;
    starter_add_for_prrte(command, options);
    return true;
}
