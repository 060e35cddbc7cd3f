/* High and low bits, and hints (FIPS 204, section 7.4). */
#ifndef LK_MLDSA_ROUNDING_H
#define LK_MLDSA_ROUNDING_H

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

#endif
