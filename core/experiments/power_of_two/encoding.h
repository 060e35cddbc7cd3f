/* Bit strings, and what is derived from seeds. Only lk_pow2_unpack() may see a secret. */
#ifndef LK_POW2_ENCODING_H
#define LK_POW2_ENCODING_H

#include "params.h"

/* Little-endian fields of at most 24 bits, `count` being a multiple of 8. Higher bits are dropped.
 */
void lk_pow2_pack(uint8_t *out, const uint32_t *values, size_t count, unsigned bits);
void lk_pow2_unpack(uint32_t *values, const uint8_t *in, size_t count, unsigned bits);

/* The fields of SHAKE128(rho, column, row). Every one is a residue, so none is rejected. */
void lk_pow2_matrix_entry(uint32_t entry[N], const uint8_t rho[SEED_BYTES], unsigned row,
                          unsigned column);

/* mu = SHAKE256(public key, message) */
void lk_pow2_digest(uint8_t mu[MU_BYTES], const uint8_t *public_key, const uint8_t *message,
                    size_t message_bytes);

/* seed = SHAKE256(mu, w1) */
void lk_pow2_commit(uint8_t seed[SEED_BYTES], const uint8_t mu[MU_BYTES], const uint32_t w1[K * N]);

/* SampleInBall (FIPS 204, algorithm 29), with CHALLENGE_WEIGHT coefficients. */
void lk_pow2_challenge(uint32_t c[N], const uint8_t seed[SEED_BYTES]);

#endif
