/* The functions of key generation and signing that handle secrets, each over a span of a vector.
 *
 * Here the span's protection picks the kernel. Results and bounds are those of the kernels, and
 * after a failure of the random source there is no result: see hiding.h. */
#ifndef LK_MLDSA_VECTOR_H
#define LK_MLDSA_VECTOR_H

#include "mldsa/hiding.h"
#include "mldsa/rounding.h"

void lk_mldsa_vector_ntt(const lk_mldsa_span *span, lk_mldsa_poly *v);
void lk_mldsa_vector_intt(const lk_mldsa_span *span, lk_mldsa_poly *v);

/* out[i] = c v[i], and out[i] + c v[i]. */
void lk_mldsa_vector_multiply(const lk_mldsa_span *span, lk_mldsa_poly *out, const lk_mldsa_poly *c,
                              const lk_mldsa_poly *v);
void lk_mldsa_vector_multiply_add(const lk_mldsa_span *span, lk_mldsa_poly *out,
                                  const lk_mldsa_poly *c, const lk_mldsa_poly *v);

/* out = row v, for the row that a walk of LK_MLDSA_MATRIX is at. The caller walks, because key
 * generation makes each row as it comes. Follow the walk with lk_mldsa_vector_reduce(). */
void lk_mldsa_row_product(lk_mldsa_walk *walk, lk_mldsa_poly *out, const lk_mldsa_poly *row,
                          const lk_mldsa_poly *v);
void lk_mldsa_vector_reduce(const lk_mldsa_span *span, lk_mldsa_poly *v);

void lk_mldsa_vector_add(const lk_mldsa_span *span, lk_mldsa_poly *a, const lk_mldsa_poly *b);
void lk_mldsa_vector_subtract(const lk_mldsa_span *span, lk_mldsa_poly *a, const lk_mldsa_poly *b);

uint32_t lk_mldsa_vector_reaches(const lk_mldsa_span *span, lk_mldsa_poly *v, int32_t bound);

void lk_mldsa_vector_power2round(const lk_mldsa_span *span, lk_mldsa_poly *t1, lk_mldsa_poly *t);
void lk_mldsa_vector_decompose(const lk_mldsa_span *span, lk_mldsa_poly *w1, lk_mldsa_poly *w);
uint32_t lk_mldsa_vector_make_hints(const lk_mldsa_span *span, lk_mldsa_hints *hints,
                                    const lk_mldsa_poly *low, const lk_mldsa_poly *w1);

void lk_mldsa_vector_pack_signed(const lk_mldsa_span *span, uint8_t *out, const lk_mldsa_poly *v,
                                 unsigned bits, int32_t top);
void lk_mldsa_vector_unpack_signed(const lk_mldsa_span *span, lk_mldsa_poly *v, const uint8_t *in,
                                   unsigned bits, int32_t top);

/* v[i] is polynomial index + i of ExpandS. */
void lk_mldsa_vector_expand_secret(const lk_mldsa_span *span, lk_mldsa_poly *v,
                                   const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index);

#endif
