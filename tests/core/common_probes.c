/* Exposes the inline helpers of core/src/common to test_common.py. */
#include "common/ct.h"
#include "common/protection.h"

uint32_t probe_mask_nonzero(uint32_t value) {
    return lk_ct_mask_nonzero(value);
}

uint32_t probe_mask_negative(int32_t value) {
    return lk_ct_mask_negative(value);
}

int probe_protection_valid(lk_ntt_protection protection) {
    return lk_ntt_protection_valid(protection);
}

void probe_wipe(uint8_t *memory, size_t offset, size_t bytes) {
    lk_wipe(memory + offset, bytes);
}

int probe_add(int a, int b) {
    return a + b;
}
