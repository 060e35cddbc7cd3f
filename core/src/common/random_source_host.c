/* Alone in its file, so that a program's own lk_random_fill() keeps it out of the link. */
#include <errno.h>
#include <sys/random.h>

#include "lk.h"

__attribute__((weak)) lk_status lk_random_fill(uint32_t *words, size_t count) {
    uint8_t *next = (uint8_t *)words;
    size_t left = count * sizeof *words;
    while (left > 0) {
        ssize_t got = getrandom(next, left, 0);
        if (got < 0 && errno == EINTR) {
            continue;
        }
        if (got <= 0) {
            return LK_ERROR_RANDOM;
        }
        next += got;
        left -= (size_t)got;
    }
    return LK_OK;
}
