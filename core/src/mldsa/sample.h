/* From seeds to polynomials (FIPS 204, section 7.3). */
#ifndef LK_MLDSA_SAMPLE_H
#define LK_MLDSA_SAMPLE_H

#include "mldsa/params.h"

/* One row of ExpandA: l polynomials in the NTT domain, in [0, q). rho must be public. */
void lk_mldsa_expand_row(const lk_mldsa_params *params, lk_mldsa_poly *out,
                         const uint8_t rho[LK_MLDSA_RHO_BYTES], unsigned row);

/* One polynomial of ExpandS: s1 has indices below l, and s2 the next k.
 * Declassifies which candidates are rejected. */
void lk_mldsa_expand_secret(const lk_mldsa_params *params, lk_mldsa_poly *out,
                            const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index);

/* One polynomial of ExpandMask, in constant time. */
void lk_mldsa_expand_mask(const lk_mldsa_params *params, lk_mldsa_poly *out,
                          const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index);

/* The same two, with the coefficients taken from SHAKE's output in `order`, as in ordered.h. */
void lk_mldsa_ordered_expand_secret(const lk_mldsa_params *params, lk_mldsa_poly *out,
                                    const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index,
                                    const uint8_t *order);
void lk_mldsa_ordered_expand_mask(const lk_mldsa_params *params, lk_mldsa_poly *out,
                                  const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index,
                                  const uint8_t *order);

/* SampleInBall. The challenge of a rejected attempt helps published attacks, so it decides no
 * branch or address. Declassifies which candidates are rejected. */
void lk_mldsa_sample_challenge(const lk_mldsa_params *params, lk_mldsa_poly *out,
                               const uint8_t *seed);

/* Reads `count` candidates of three bytes, a multiple of four of them, and writes those below q.
 * Returns how many it wrote. */
unsigned lk_mldsa_keep_below_q_c(int32_t *out, const uint8_t *bytes, unsigned count);
unsigned lk_mldsa_keep_below_q_m4(int32_t *out, const uint8_t *bytes, unsigned count);

#endif
