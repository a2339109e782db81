#include "runtime/locality.h"

#include "runtime/job.h"

#include <hwloc.h>

#define KEY "pinion.processors"

/* The first 4,096 processors, in the words of an hwloc bitmap. */
struct processors {
    unsigned long words[64];
};

static struct processors own;

/* Leaves `own` empty if hwloc cannot tell. */
static void find_own_processors(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return;
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    /* That component visits every processor in turn, which on a busy host is slow. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");

    hwloc_bitmap_t binding = hwloc_bitmap_alloc();
    if (binding && hwloc_topology_load(topology) == 0 &&
        hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_PROCESS) == 0) {
        for (unsigned i = 0; i < ARRAY_LENGTH(own.words); i++)
            own.words[i] = hwloc_bitmap_to_ith_ulong(binding, i);
    }
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
}

enum status runtime_locality_publish(void)
{
    find_own_processors();
    return runtime_job_publish(KEY, &own, sizeof own);
}

/* Returns how many the pool then holds. */
static int add_to_pool(struct processors *pool, const struct processors *more)
{
    int count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(pool->words); i++) {
        pool->words[i] |= more->words[i];
        count += __builtin_popcountl(pool->words[i]);
    }
    return count;
}

bool runtime_locality_oversubscribed(void)
{
    struct processors pool = {0}, theirs;
    int count = add_to_pool(&pool, &own);
    for (int i = 0; i < runtime_job.local_size && count < runtime_job.local_size; i++) {
        if (runtime_job_fetch(runtime_job.local_peers[i], KEY, &theirs, sizeof theirs) == STATUS_OK)
            count = add_to_pool(&pool, &theirs);
    }
    return count < runtime_job.local_size;
}
