#include "memory/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

/* The argument of PROCMAP_QUERY (Linux 6.11), which older kernels' headers lack. */
struct mapping_query {
    uint64_t size, query_flags, address;
    uint64_t start, end, flags, page_size, offset, inode;
    uint32_t device_major, device_minor, name_size, build_id_size;
    uint64_t name, build_id;
};

#define MAPPING_QUERY _IOWR('f', 17, struct mapping_query)

enum {
    QUERY_ACCESS_FLAGS = 0x7,
    QUERY_SHARED_FLAG = 0x8,
    /* Holds the numbers of a line of /proc/self/maps, and any name but a file's. */
    LINE_SIZE = 256,
};

struct maps_file {
    int fd;
    bool as_text;
    size_t position, filled;
    char buffer[2048];
};

static enum memory_mapping_kind classify(bool shared, uint64_t inode, const char *name)
{
    if (shared || inode != 0)
        return MAPPING_OTHER;
    if (strcmp(name, "[stack]") == 0)
        return MAPPING_MAIN_STACK;
    if (name[0] == '\0' || strcmp(name, "[heap]") == 0 || strncmp(name, "[anon:", 6) == 0)
        return MAPPING_ANONYMOUS;
    return MAPPING_OTHER;
}

static bool find_by_query(int fd, uintptr_t address, struct memory_mapping *mapping)
{
    char name[LINE_SIZE] = "";
    struct mapping_query query = {
        .size = sizeof(query),
        .address = address,
        .name = (uintptr_t)name,
        .name_size = sizeof(name),
    };
    if (ioctl(fd, MAPPING_QUERY, &query) != 0)
        return false;
    *mapping = (struct memory_mapping){
        .start = query.start,
        .end = query.end,
        .kind = classify(query.flags & QUERY_SHARED_FLAG, query.inode, name),
        .accessible = query.flags & QUERY_ACCESS_FLAGS,
    };
    return true;
}

/* Cuts a long line short. */
static bool read_line(struct maps_file *file, char line[LINE_SIZE])
{
    for (size_t length = 0;;) {
        if (file->position == file->filled) {
            ssize_t got = read(file->fd, file->buffer, sizeof(file->buffer));
            if (got <= 0)
                return false;
            file->position = 0;
            file->filled = (size_t)got;
        }
        char next = file->buffer[file->position++];
        if (next == '\n') {
            line[length] = '\0';
            return true;
        }
        if (length < LINE_SIZE - 1)
            line[length++] = next;
    }
}

static char *next_field(char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

/* A line is "start-end rwxp offset device inode name". */
static bool find_in_text(struct maps_file *file, uintptr_t address, struct memory_mapping *mapping)
{
    char line[LINE_SIZE];
    while (read_line(file, line)) {
        char *dash;
        mapping->start = strtoull(line, &dash, 16);
        mapping->end = strtoull(dash + 1, NULL, 16);
        if (mapping->end <= address)
            continue;

        char *rights = next_field(line);
        char *inode = next_field(next_field(next_field(rights)));
        mapping->kind = classify(rights[3] != 'p', strtoull(inode, NULL, 10), next_field(inode));
        mapping->accessible = strncmp(rights, "---", 3) != 0;
        return mapping->start <= address;
    }
    return false;
}

static bool find(struct maps_file *file, uintptr_t address, struct memory_mapping *mapping)
{
    if (!file->as_text) {
        if (find_by_query(file->fd, address, mapping))
            return true;
        if (errno == ENOENT)
            return false;
        file->as_text = true;
    }
    return find_in_text(file, address, mapping);
}

void memory_mapping_walk(uintptr_t address, memory_mapping_fn *visit, void *argument)
{
    struct maps_file file = {.fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC)};
    if (file.fd < 0)
        return;
    struct memory_mapping mapping;
    while (find(&file, address, &mapping) && visit(&mapping, argument))
        address = mapping.end;
    close(file.fd);
}
