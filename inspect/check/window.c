/*
 * Making and freeing windows, and whether the program's memory is there for as long as its window.
 */
#include "inspect/check/window.h"

#include "inspect/check/collective.h"
#include "inspect/check/object.h"

#include <dlfcn.h>
#include <stdlib.h>

pthread_mutex_t window_lock = PTHREAD_MUTEX_INITIALIZER;
struct list windows = LIST_INIT(windows);
static struct memory_range_tree by_handle;

struct window *window_find(MPI_Win handle)
{
    HOLD(&window_lock);
    return check_is_on() ? table_find(&by_handle, (uintptr_t)handle) : NULL;
}

struct operation *window_begin_wait(struct call call, bool is_collective)
{
    struct operation *operation = operation_begin(call, OPERATION_BLOCKING);
    operation->is_collective = is_collective;
    operation_launch(operation);
    return operation;
}

void window_report_open_epochs(struct call end)
{
    HOLD(&window_lock);
    LIST_EACH (node, &windows)
        epoch_report_open(CONTAINER_OF(node, struct window, node), end);
}

/* ---- The program's memory ---- */

/* Reports memory that does not fit its block, variable or mapping. NULL if there is none. */
static struct buffer *expose(struct call call, const void *base, MPI_Aint size)
{
    if (size <= 0 || !check_is_on())
        return NULL;
    struct buffer *memory = check_alloc(1, sizeof *memory);
    *memory = (struct buffer){
        .range = {.start = (uintptr_t)base, .end = (uintptr_t)base + (uintptr_t)size},
        .call = call,
        .address = (uintptr_t)base,
        .count = (size_t)size,
        .layout = layout_get(MPI_BYTE, size),
        .use = BUFFER_OF_WINDOW};
    if (memory->layout && memory->range.start < memory->range.end)
        memory->home = bounds_check(memory);
    return memory;
}

void window_check_memory(struct window *window, struct call call, const void *frame)
{
    struct buffer *memory = window->memory;
    if (!memory || memory->home == HOME_NONE)
        return;
    bool has_returned = bounds_has_returned(memory, frame);
    if (!has_returned && bounds_still_hold(memory))
        return;
    memory->home = HOME_NONE;
    buffer_report_gone(memory, call,
                       has_returned ? "a window outlives the function whose variable it exposes"
                                    : "a window's memory is freed before the window");
}

int MPI_Win_attach(MPI_Win win, void *base, MPI_Aint size)
{
    buffer_free(expose(THIS_CALL, base, size));
    return PMPI_Win_attach(win, base, size);
}

/* ---- Making ---- */

struct creation {
    struct operation *operation; /* NULL if the checker is off */
    MPI_Comm comm;
    MPI_Aint size, unit;
    struct buffer *memory;
};

static struct creation begin(struct call call, MPI_Comm comm, MPI_Info info, MPI_Aint size,
                             MPI_Aint unit, struct buffer *memory)
{
    struct operation *operation = check_is_on() ? operation_begin(call, OPERATION_BLOCKING) : NULL;
    if (operation) {
        object_keep(&operation->kept, info);
        collective_add_creation(operation, comm);
        operation_launch(operation);
    }
    return (struct creation){operation, comm, size, unit, memory};
}

static void meet_targets(struct window *window, MPI_Aint unit)
{
    MPI_Aint *units = check_alloc((size_t)window->size, sizeof *units);
    /* Unlike a duplicate, a split runs none of the program's attribute callbacks. */
    PMPI_Comm_split(window->parent, 0, window->rank, &window->comm);
    PMPI_Comm_set_errhandler(window->comm, MPI_ERRORS_ARE_FATAL);
    PMPI_Allgather(&unit, 1, MPI_AINT, units, 1, MPI_AINT, window->comm);
    window->targets = check_alloc((size_t)window->size, sizeof *window->targets);
    for (int rank = 0; rank < window->size; rank++) {
        struct target *target = &window->targets[rank];
        target->world_rank = library->world_rank(window->comm, rank);
        target->unit = units[rank];
        list_init(&target->unfinished);
        list_init(&target->unflushed);
    }
    free(units);
}

static void follow(const struct creation *creation, const struct observed_comm *comm, MPI_Win win)
{
    void *base;
    int *flavor, found, level;
    PMPI_Win_get_attr(win, MPI_WIN_BASE, &base, &found);
    PMPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavor, &found);
    PMPI_Query_thread(&level);
    if (*flavor == MPI_WIN_FLAVOR_SHARED)
        order_note_side_channel();

    struct window *window = check_alloc(1, sizeof *window);
    *window = (struct window){.parent = creation->comm,
                              .rank = comm->rank,
                              .size = comm->size,
                              .is_dynamic = *flavor == MPI_WIN_FLAVOR_DYNAMIC,
                              .start = (uintptr_t)base,
                              .end = (uintptr_t)base + (uintptr_t)creation->size,
                              .memory = creation->memory,
                              .is_threaded = level == MPI_THREAD_MULTIPLE};
    if (window->memory)
        bounds_note_stack(window->memory);
    list_init(&window->ended);
    list_init(&window->parcels);
    list_init(&window->history);
    meet_targets(window, creation->unit);
    HOLD(&window_lock);
    order_end_phase(window);
    list_append(&windows, &window->node);
    table_add(&by_handle, &window->entry, (uintptr_t)win);
}

/*
 * A program that has a profiling layer of its own takes those calls past the checker. That would
 * then miss the end of an access, and keep its result, or miss what orders two of them.
 */
static bool sees_every_call(void)
{
    /* clang-format off */
    static const char *const names[] = {
        "Win_fence", "Win_post", "Win_start", "Win_complete", "Win_wait", "Win_test", "Win_lock",
        "Win_lock_all", "Win_unlock", "Win_unlock_all", "Win_flush", "Win_flush_all",
        "Win_flush_local", "Win_flush_local_all", "Win_sync", "Win_free", "Put", "Get", "Accumulate",
        "Wait", "Waitall", "Waitany", "Waitsome", "Test", "Testall", "Testany", "Testsome", "Send",
        "Isend", "Recv", "Irecv", "Barrier", "Bcast", "Allreduce"};
    /* clang-format on */
    static _Atomic bool has_passed;
    Dl_info own, found;
    for (size_t i = 0; i < ARRAY_LENGTH(names) && !has_passed; i++) {
        char name[32];
        check_write(name, sizeof name, "MPI_%s", names[i]);
        if (!dladdr(&by_handle, &own) || !dladdr(dlsym(RTLD_DEFAULT, name), &found) ||
            found.dli_fbase != own.dli_fbase)
            return false;
    }
    has_passed = true;
    return true;
}

static int end(const struct creation *creation, int error, const MPI_Win *win)
{
    struct observed_comm comm;
    if (!creation->operation)
        return error;
    if (error == MPI_SUCCESS)
        object_add(creation->operation->call, "window", *win);
    /* Another job may have no checker. */
    if (error == MPI_SUCCESS && library->comm(creation->comm, &comm) && !comm.spans_jobs &&
        sees_every_call()) {
        follow(creation, &comm, *win);
    } else {
        order_note_side_channel();
        buffer_free(creation->memory);
    }
    return operation_end(creation->operation, error, NULL);
}

#define CREATE(name, unit_type)                                                                   \
    int name(void *base, MPI_Aint size, unit_type unit, MPI_Info info, MPI_Comm comm,             \
             MPI_Win *win)                                                                        \
    {                                                                                             \
        struct call call = THIS_CALL;                                                             \
        struct creation creation = begin(call, comm, info, size, unit, expose(call, base, size)); \
        return end(&creation, P##name(base, size, unit, info, comm, win), win);                   \
    }

#define ALLOCATE(name, unit_type)                                                        \
    int name(MPI_Aint size, unit_type unit, MPI_Info info, MPI_Comm comm, void *baseptr, \
             MPI_Win *win)                                                               \
    {                                                                                    \
        struct creation creation = begin(THIS_CALL, comm, info, size, unit, NULL);       \
        return end(&creation, P##name(size, unit, info, comm, baseptr, win), win);       \
    }

CREATE(MPI_Win_create, int)
CREATE(MPI_Win_create_c, MPI_Aint)
ALLOCATE(MPI_Win_allocate, int)
ALLOCATE(MPI_Win_allocate_c, MPI_Aint)
ALLOCATE(MPI_Win_allocate_shared, int)
ALLOCATE(MPI_Win_allocate_shared_c, MPI_Aint)

int MPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    struct creation creation = begin(THIS_CALL, comm, info, 0, 1, NULL);
    return end(&creation, PMPI_Win_create_dynamic(info, comm, win), win);
}

int MPI_Win_get_group(MPI_Win win, MPI_Group *group)
{
    int error = PMPI_Win_get_group(win, group);
    if (error == MPI_SUCCESS && check_is_on())
        object_add(THIS_CALL, "group", *group);
    return error;
}

/* ---- Freeing ---- */

static void approach_end(struct window *window, struct call call)
{
    HOLD(&window_lock);
    order_end_phase(window);
    epoch_report_open(window, call);
}

static void forget(struct window *window)
{
    HOLD(&window_lock);
    list_remove(&window->node);
    memory_range_remove(&by_handle, &window->entry);
}

int MPI_Win_free(MPI_Win *win)
{
    MPI_Win given = win ? *win : MPI_WIN_NULL;
    struct window *window = window_find(given);
    struct call call = THIS_CALL;
    if (window) {
        window_check_memory(window, call, __builtin_frame_address(0));
        approach_end(window, call);
    }
    struct operation *operation = window ? window_begin_wait(call, true) : NULL;
    int error = PMPI_Win_free(win);
    if (error == MPI_SUCCESS)
        object_remove(given);
    if (window && error == MPI_SUCCESS) {
        forget(window);
        access_complete(window, ALL_TARGETS, UINT64_MAX, false, call);
        exchange_with_all(window, call, 0);
        exchange_finish(window);
        PMPI_Comm_free(&window->comm);
        buffer_free(window->memory);
        free(window->targets);
        free(window);
    }
    return operation ? operation_end(operation, error, NULL) : error;
}
