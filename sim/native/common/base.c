#include "common/base.h"
#include <sys/mman.h>

void *reserve(size_t bytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *start = mmap(NULL, bytes + GUARD_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    FORBID((char *)start + bytes, GUARD_BYTES);
#ifdef MADV_HUGEPAGE
    /* Long traces stream through gigabytes; short ones should not pay for clearing a huge page. */
    size_t small_pages = (size_t)4 << 20;
    if (bytes > small_pages)
        madvise((char *)start + small_pages, bytes - small_pages, MADV_HUGEPAGE);
#endif
    return start;
}

void unreserve(void *start, size_t bytes) {
    if (!start)
        return;
    ALLOW((char *)start + bytes, GUARD_BYTES);
    munmap(start, bytes + GUARD_BYTES);
}

bool grow(void *items, uint32_t *capacity, uint32_t needed, size_t item_bytes) {
    if (needed <= *capacity)
        return true;
    uint32_t larger = needed > 2 * *capacity ? needed : 2 * *capacity;
    char *old;
    memcpy(&old, items, sizeof old);
    char *moved = realloc(old, larger * item_bytes);
    if (!moved)
        return false;
    memset(moved + *capacity * item_bytes, 0, (larger - *capacity) * item_bytes);
    memcpy(items, &moved, sizeof moved);
    *capacity = larger;
    return true;
}

bool words_grow(ll_words *words) {
    size_t larger = words->capacity ? 2 * words->capacity : 1024;
    uint32_t *moved = realloc(words->words, larger * sizeof *moved);
    if (!moved)
        return false;
    words->words = moved;
    words->capacity = larger;
    return true;
}

int ll_words_append(ll_words *words, const uint32_t *more, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!words_push(words, more[i]))
            return LL_NO_MEMORY;
    return LL_OK;
}

void ll_words_free(ll_words *words) {
    free(words->words);
    *words = (ll_words){0};
}
