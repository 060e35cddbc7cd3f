/* Operations on one polynomial that visit its coefficients in a given order.
 *
 * Each has the result and the bounds of its namesake in poly.h, rounding.h, pack.h or ntt.h.
 * `order` is a permutation of 0..255, from lk_order_fill(). It decides addresses and no branch.
 * None of them draws randomness: the caller decides how fresh an order is, and wipes it. */
#ifndef LK_MLDSA_ORDERED_H
#define LK_MLDSA_ORDERED_H

#include "mldsa/rounding.h"

/* Here `order` is a permutation of the 128 butterflies, and serves all eight layers.
 * lk_mldsa_ntt(LK_NTT_FULL_SHUFFLED, ...) draws one for each layer. */
void lk_mldsa_ordered_ntt(lk_mldsa_poly *poly, const uint8_t *order);
void lk_mldsa_ordered_intt(lk_mldsa_poly *poly, const uint8_t *order);

typedef void lk_mldsa_ordered_product(lk_mldsa_poly *out, const lk_mldsa_poly *a,
                                      const lk_mldsa_poly *b, const uint8_t *order);

/* out = a b / 2^32. `out` may be an input. */
lk_mldsa_ordered_product lk_mldsa_ordered_multiply_c, lk_mldsa_ordered_multiply_m4;
#define lk_mldsa_ordered_multiply LK_KERNEL(lk_mldsa_ordered_multiply)

/* out = (out + a b) / 2^32. */
lk_mldsa_ordered_product lk_mldsa_ordered_multiply_add_c, lk_mldsa_ordered_multiply_add_m4;
#define lk_mldsa_ordered_multiply_add LK_KERNEL(lk_mldsa_ordered_multiply_add)

/* out = out + a b / 2^32, which grows by less than q. A row of A y is one multiply, an accumulate
 * for each further column, and a reduce. */
lk_mldsa_ordered_product lk_mldsa_ordered_accumulate_c, lk_mldsa_ordered_accumulate_m4;
#define lk_mldsa_ordered_accumulate LK_KERNEL(lk_mldsa_ordered_accumulate)

/* From |a| < 2^30 to |a| < q. */
void lk_mldsa_ordered_reduce(lk_mldsa_poly *a, const uint8_t *order);

/* out = a + sign b, without reduction: one path for sums and differences. `out` may be an input. */
void lk_mldsa_ordered_combine(lk_mldsa_poly *out, const lk_mldsa_poly *a, const lk_mldsa_poly *b,
                              int32_t sign, const uint8_t *order);

LK_INLINE void lk_mldsa_ordered_add(lk_mldsa_poly *a, const lk_mldsa_poly *b,
                                    const uint8_t *order) {
    lk_mldsa_ordered_combine(a, a, b, 1, order);
}

LK_INLINE void lk_mldsa_ordered_subtract(lk_mldsa_poly *a, const lk_mldsa_poly *b,
                                         const uint8_t *order) {
    lk_mldsa_ordered_combine(a, a, b, -1, order);
}

void lk_mldsa_ordered_copy(lk_mldsa_poly *out, const lk_mldsa_poly *in, const uint8_t *order);

uint32_t lk_mldsa_ordered_reaches_c(lk_mldsa_poly *a, int32_t bound, const uint8_t *order);
uint32_t lk_mldsa_ordered_reaches_m4(lk_mldsa_poly *a, int32_t bound, const uint8_t *order);
#define lk_mldsa_ordered_reaches LK_KERNEL(lk_mldsa_ordered_reaches)

void lk_mldsa_ordered_power2round(lk_mldsa_poly *t1, lk_mldsa_poly *t, const uint8_t *order);

typedef void lk_mldsa_ordered_split(lk_mldsa_poly *w1, lk_mldsa_poly *w,
                                    const lk_mldsa_rounding *rounding, const uint8_t *order);
lk_mldsa_ordered_split lk_mldsa_ordered_decompose_c, lk_mldsa_ordered_decompose_m4;
#define lk_mldsa_ordered_decompose LK_KERNEL(lk_mldsa_ordered_decompose)

uint32_t lk_mldsa_ordered_make_hints(const lk_mldsa_params *params, lk_mldsa_hints *hints,
                                     const lk_mldsa_poly *low, const lk_mldsa_poly *w1,
                                     const uint8_t *order);

/* For bits <= 25. A step reads the 32 bits around its field, and so its neighbours too. */
void lk_mldsa_ordered_pack_signed(uint8_t *out, const lk_mldsa_poly *poly, unsigned bits,
                                  int32_t top, const uint8_t *order);
void lk_mldsa_ordered_unpack_signed(lk_mldsa_poly *poly, const uint8_t *in, unsigned bits,
                                    int32_t top, const uint8_t *order);

#endif
