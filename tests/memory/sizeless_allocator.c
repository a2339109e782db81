/*
 * An allocator, as far as the hooks can tell, that does not define malloc_usable_size. They must
 * not pass its blocks to another library's.
 */
#include <stdlib.h>

void glibc_free(void *block) __asm__("__libc_free");
void *glibc_realloc(void *block, size_t size) __asm__("__libc_realloc");

void free(void *block)
{
    glibc_free(block);
}

void *realloc(void *block, size_t size)
{
    return glibc_realloc(block, size);
}
