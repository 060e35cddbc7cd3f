/* Barriers, wiping and constant-time helpers. A mask is 0 or 0xffffffff.
 * Barriers restrain the optimizer, not register allocation: the timing gate judges the binary. */
#ifndef LK_COMMON_CT_H
#define LK_COMMON_CT_H

#include "config.h"
#include "lk.h"

/* Wipes a variable or an array, not what a pointer points to. */
#define LK_WIPE(object) lk_wipe(&(object), sizeof(object))

/* Hides a value's range from the compiler, which could otherwise turn masking into a branch. */
LK_INLINE uint32_t lk_barrier(uint32_t value) {
    __asm__ volatile("" : "+r"(value));
    return value;
}

/* Makes the compiler assume that `memory` is read and written here. */
LK_INLINE void lk_memory_barrier(const void *memory) {
    __asm__ volatile("" : : "r"(memory) : "memory");
}

LK_INLINE uint32_t lk_ct_mask_negative(int32_t value) {
    return lk_barrier((uint32_t)((int32_t)lk_barrier((uint32_t)value) >> 31));
}

LK_INLINE uint32_t lk_ct_mask_nonzero(uint32_t value) {
    return lk_ct_mask_negative((int32_t)(value | lk_barrier(0u - value)));
}

LK_INLINE uint32_t lk_ct_select(uint32_t mask, uint32_t if_set, uint32_t if_clear) {
    return if_clear ^ (lk_barrier(mask) & (if_set ^ if_clear));
}

/* A mask, set if the buffers differ. Any alignment. */
uint32_t lk_ct_differ(const void *a, const void *b, size_t bytes);

/* Copies if `mask` is set, and rewrites `to` unchanged if not. The buffers do not overlap. */
void lk_ct_copy_if(uint32_t mask, void *to, const void *from, size_t bytes);

#endif
