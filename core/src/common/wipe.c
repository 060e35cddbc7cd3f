#include "lk.h"

typedef uint32_t __attribute__((may_alias)) any_word;

/* Not memset(): newlib-nano's goes byte by byte, and schemes wipe tens of kilobytes. */
void lk_wipe(void *memory, size_t bytes) {
    volatile uint8_t *next = memory;
    for (; bytes > 0 && (uintptr_t)next % 4 != 0; bytes--) {
        *next++ = 0;
    }
    volatile any_word *words = (volatile any_word *)next;
    for (; bytes >= 64; bytes -= 64, words += 16) {
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++) {
            words[i] = 0;
        }
    }
    for (; bytes >= 4; bytes -= 4) {
        *words++ = 0;
    }
    for (next = (volatile uint8_t *)words; bytes > 0; bytes--) {
        *next++ = 0;
    }
}
