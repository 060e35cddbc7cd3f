#include "common/declassify.h"

LK_OPAQUE void lk_declassify(void *value, size_t bytes, const char *reason) {
    __asm__ volatile("" : : "r"(value), "r"(bytes), "r"(reason) : "memory");
}

LK_OPAQUE void lk_declassify_shared(void *shares, const lk_sharing *layout, const char *reason) {
    /* The nop keeps a linker from folding the two functions into one address. */
    __asm__ volatile("nop" : : "r"(shares), "r"(layout), "r"(reason) : "memory");
}
