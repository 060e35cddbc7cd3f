#include "common/ct.h"

#include "common/bytes.h"

uint32_t lk_ct_differ(const void *a, const void *b, size_t bytes) {
    const uint8_t *left = a, *right = b;
    uint32_t difference = 0;
    size_t i = 0;
    for (; i + 4 <= bytes; i += 4) {
        difference = lk_barrier(difference | (lk_load32(left + i) ^ lk_load32(right + i)));
    }
    for (; i < bytes; i++) {
        difference = lk_barrier(difference | (uint32_t)(left[i] ^ right[i]));
    }
    return lk_ct_mask_nonzero(difference);
}

void lk_ct_copy_if(uint32_t mask, void *to, const void *from, size_t bytes) {
    uint8_t *target = to;
    const uint8_t *source = from;
    for (size_t i = 0; i < bytes; i++) {
        target[i] = (uint8_t)lk_ct_select(mask, source[i], target[i]);
    }
}
