/* Little-endian words at any alignment. On the M4 each is one instruction. */
#ifndef LK_COMMON_BYTES_H
#define LK_COMMON_BYTES_H

#include <stdint.h>

#include "config.h"

LK_INLINE uint32_t lk_load32(const void *from) {
    uint32_t word;
    __builtin_memcpy(&word, from, sizeof word);
    return word;
}

LK_INLINE void lk_store32(void *to, uint32_t word) {
    __builtin_memcpy(to, &word, sizeof word);
}

#endif
