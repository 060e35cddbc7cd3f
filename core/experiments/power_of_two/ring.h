/* Polynomials modulo X^256 + 1 and 2^32. That is a multiple of q, so nothing is ever reduced. */
#ifndef LK_POW2_RING_H
#define LK_POW2_RING_H

#include "params.h"

/* out += factor * x, by Karatsuba's method: this ring has no NTT.
 * Shares: `factor` is public, and `out` and `x` are of one share index.
 * Claim:  leaves nothing of them on the stack or in the pipeline. */
void lk_pow2_multiply_add(uint32_t out[N], const uint32_t factor[N], const uint32_t x[N]);

/* Zeroes the stack below the caller, as far as a multiplication reaches. */
void lk_pow2_wipe_stack(void);

#endif
