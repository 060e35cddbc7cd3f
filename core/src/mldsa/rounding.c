#include "mldsa/rounding.h"

#include "common/ct.h"

void lk_mldsa_power2round(lk_mldsa_poly *t1, lk_mldsa_poly *t) {
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        int32_t value = lk_mldsa_positive(lk_mldsa_reduce(t->coeffs[j]));
        int32_t high = (value + (1 << (LK_MLDSA_T0_BITS - 1)) - 1) >> LK_MLDSA_T0_BITS;
        t1->coeffs[j] = high;
        t->coeffs[j] = value - (high << LK_MLDSA_T0_BITS);
    }
}

/* HighBits(w) is round(n w / q) mod n, for n steps. The multiplier's error stays below 2^-26,
 * and no such quotient is closer than 1 / 2q to a tie. */
void lk_mldsa_decompose_c(lk_mldsa_poly *w1, lk_mldsa_poly *w, const lk_mldsa_rounding *rounding) {
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        int32_t value = lk_mldsa_positive(w->coeffs[j]);
        int32_t high = (int32_t)(((int64_t)value * rounding->multiplier + (1ll << 47)) >> 48);
        /* -1 where the high part wraps: all the steps make q - 1, so the low part loses 1. */
        int32_t wraps = (int32_t)lk_ct_mask_negative(rounding->largest - high);
        w1->coeffs[j] = high & ~wraps;
        w->coeffs[j] = value - high * rounding->step + wraps;
    }
}

/* The high part changes if low > gamma2 or low < -gamma2, and at -gamma2 unless w1 is 0. */
uint32_t lk_mldsa_make_hints(const lk_mldsa_params *params, lk_mldsa_hints *hints,
                             const lk_mldsa_poly *low, const lk_mldsa_poly *w1) {
    const int32_t gamma2 = params->gamma2;
    uint32_t count = 0;
    for (unsigned start = 0; start < LK_MLDSA_N; start += 32) {
        uint32_t word = 0;
        for (unsigned j = start; j < start + 32; j++) {
            int32_t floor = -gamma2 - (int32_t)lk_ct_mask_negative(-w1->coeffs[j]);
            int32_t outside = (gamma2 - low->coeffs[j]) | (low->coeffs[j] - floor);
            uint32_t hint = lk_barrier((uint32_t)outside) >> 31;
            word = word >> 1 | hint << 31;
            count += hint;
        }
        hints->words[start / 32] = word;
    }
    return count;
}

void lk_mldsa_use_hints(const lk_mldsa_params *params, lk_mldsa_poly *w1, const lk_mldsa_poly *w0,
                        const lk_mldsa_hints *hints) {
    const int32_t values = params->rounding.largest + 1;
    for (unsigned start = 0; start < LK_MLDSA_N; start += 32) {
        for (uint32_t word = hints->words[start / 32]; word != 0; word &= word - 1) {
            unsigned j = start + (unsigned)__builtin_ctz(word);
            w1->coeffs[j] = (w1->coeffs[j] + (w0->coeffs[j] > 0 ? 1 : values - 1)) % values;
        }
    }
}
