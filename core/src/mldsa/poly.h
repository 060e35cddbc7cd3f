/* Coefficient-wise arithmetic, in constant time. */
#ifndef LK_MLDSA_POLY_H
#define LK_MLDSA_POLY_H

#include "mldsa/field.h"

/* Products in the NTT domain. Each result is divided by 2^32, which the inverse NTT undoes.
 * Bounds: the sum of products is below 256 q^2 in magnitude, and the result below q. */

/* out = a b. `out` may be an input. */
typedef void lk_mldsa_product(lk_mldsa_poly *out, const lk_mldsa_poly *a, const lk_mldsa_poly *b);
lk_mldsa_product lk_mldsa_multiply_c, lk_mldsa_multiply_m4;
#define lk_mldsa_multiply LK_KERNEL(lk_mldsa_multiply)

/* out = out + a b. */
lk_mldsa_product lk_mldsa_multiply_add_c, lk_mldsa_multiply_add_m4;
#define lk_mldsa_multiply_add LK_KERNEL(lk_mldsa_multiply_add)

/* out = a[0] b[0] + ... + a[count - 1] b[count - 1], for count >= 2. `out` may be an input. */
typedef void lk_mldsa_inner_product(lk_mldsa_poly *out, const lk_mldsa_poly *a,
                                    const lk_mldsa_poly *b, unsigned count);
lk_mldsa_inner_product lk_mldsa_dot_c, lk_mldsa_dot_m4;
#define lk_mldsa_dot LK_KERNEL(lk_mldsa_dot)

/* Without reduction. */
void lk_mldsa_add(lk_mldsa_poly *a, const lk_mldsa_poly *b);
void lk_mldsa_subtract(lk_mldsa_poly *a, const lk_mldsa_poly *b);

/* Reduces `a` in place, and returns 1 if a centred coefficient has magnitude `bound` or more.
 * If it returns 0, `a` holds the centred values. Bounds: |a| < 2^30, bound <= 2^21. */
uint32_t lk_mldsa_reaches_c(lk_mldsa_poly *a, int32_t bound);
uint32_t lk_mldsa_reaches_m4(lk_mldsa_poly *a, int32_t bound);
#define lk_mldsa_reaches LK_KERNEL(lk_mldsa_reaches)

/* The same for one coefficient. The answer is the top bit. */
LK_INLINE uint32_t lk_mldsa_reduce_and_compare(int32_t *a, int32_t bound) {
    int32_t value = lk_mldsa_reduce(*a);
    *a = value;
    return (uint32_t)((bound - 1 - value) | (bound - 1 + value));
}

#endif
