/* High and low bits, and hints (FIPS 204, section 7.4). */
#ifndef LK_MLDSA_ROUNDING_H
#define LK_MLDSA_ROUNDING_H

#include "common/ct.h"
#include "mldsa/params.h"

/* One polynomial's hints: bit j % 32 of word j / 32 is that of coefficient j. */
typedef struct {
    uint32_t words[LK_MLDSA_N / 32];
} lk_mldsa_hints;

/* Power2Round: t, with |t| < 2^30, becomes t0. Constant time. */
void lk_mldsa_power2round(lk_mldsa_poly *t1, lk_mldsa_poly *t);

/* Decompose: w, with |w| < q, becomes w0. Constant time. */
void lk_mldsa_decompose_c(lk_mldsa_poly *w1, lk_mldsa_poly *w, const lk_mldsa_rounding *rounding);
void lk_mldsa_decompose_m4(lk_mldsa_poly *w1, lk_mldsa_poly *w, const lk_mldsa_rounding *rounding);
#define lk_mldsa_decompose LK_KERNEL(lk_mldsa_decompose)

/* MakeHint, from the centred low = w0 - c s2 + c t0. Returns how many are set. Constant time. */
uint32_t lk_mldsa_make_hints(const lk_mldsa_params *params, lk_mldsa_hints *hints,
                             const lk_mldsa_poly *low, const lk_mldsa_poly *w1);

/* The second half of UseHint, after Decompose. For public values. */
void lk_mldsa_use_hints(const lk_mldsa_params *params, lk_mldsa_poly *w1, const lk_mldsa_poly *w0,
                        const lk_mldsa_hints *hints);

/* The same for one coefficient. The first two return the high part and leave the low one. */

LK_INLINE int32_t lk_mldsa_power2round_one(int32_t *t) {
    int32_t value = lk_mldsa_positive(lk_mldsa_reduce(*t));
    int32_t high = (value + (1 << (LK_MLDSA_T0_BITS - 1)) - 1) >> LK_MLDSA_T0_BITS;
    *t = value - (high << LK_MLDSA_T0_BITS);
    return high;
}

/* HighBits(w) is round(n w / q) mod n, for n steps. The multiplier's error stays below 2^-26,
 * and no such quotient is closer than 1 / 2q to a tie. */
LK_INLINE int32_t lk_mldsa_decompose_one(int32_t *w, const lk_mldsa_rounding *rounding) {
    int32_t value = lk_mldsa_positive(*w);
    int32_t high = (int32_t)(((int64_t)value * rounding->multiplier + (1ll << 47)) >> 48);
    /* -1 where the high part wraps: all the steps make q - 1, so the low part loses 1. */
    int32_t wraps = (int32_t)lk_ct_mask_negative(rounding->largest - high);
    *w = value - high * rounding->step + wraps;
    return high & ~wraps;
}

/* The high part changes if low > gamma2 or low < -gamma2, and at -gamma2 unless w1 is 0. */
LK_INLINE uint32_t lk_mldsa_hint(int32_t low, int32_t w1, int32_t gamma2) {
    int32_t floor = -gamma2 - (int32_t)lk_ct_mask_negative(-w1);
    return lk_barrier((uint32_t)((gamma2 - low) | (low - floor))) >> 31;
}

#endif
