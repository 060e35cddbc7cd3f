/* Dilithium with a power-of-two modulus (Migliore et al. 2019, sections 5.2 and 5.4).
 *
 * An experiment. It is not ML-DSA, interoperates with nothing and has had no cryptanalysis of its
 * own, so liblk.a leaves it out and its formats may change. Do not sign anything real with it. */
#ifndef LK_POW2_H
#define LK_POW2_H

#include "config.h"
#include "lk.h"

/* As the number of shares, this selects the unprotected scheme. 2 to 8 select the masked one. */
#define LK_POW2_PLAIN 1

#define LK_POW2_PUBLIC_KEY_BYTES 1472
#define LK_POW2_SIGNATURE_BYTES 2752

/* The part of a signing key that needs no protection: the public key, then t0. */
#define LK_POW2_OPEN_KEY_BYTES 3712

/* The rest: s1 and s2, as secret[shares][9 * 256] in arithmetic shares modulo 2^32. */
#define LK_POW2_SECRET_WORDS(shares) ((size_t)(shares) * 9 * 256)

/* Returns LK_OK, LK_ERROR_RANDOM with both outputs zeroed, or LK_ERROR_ARGUMENT for a wrong number
 * of shares, with `open_key` zeroed and `secret` untouched. */
LK_MUST_CHECK lk_status lk_pow2_keygen(uint8_t open_key[LK_POW2_OPEN_KEY_BYTES], uint32_t *secret,
                                       unsigned shares);

/* Randomized. Refreshes `secret`, which stays a valid key whatever happens.
 * Returns LK_OK, or zeroes the signature and returns LK_ERROR_ARGUMENT, LK_ERROR_RANDOM or
 * LK_ERROR_ATTEMPTS. */
LK_MUST_CHECK lk_status lk_pow2_sign(uint8_t signature[LK_POW2_SIGNATURE_BYTES],
                                     const uint8_t *message, size_t message_bytes,
                                     const uint8_t open_key[LK_POW2_OPEN_KEY_BYTES],
                                     uint32_t *secret, unsigned shares);

/* Returns LK_OK or LK_ERROR_SIGNATURE. It handles no secret, so it has no masked form. */
LK_MUST_CHECK lk_status lk_pow2_verify(const uint8_t *signature, size_t signature_bytes,
                                       const uint8_t *message, size_t message_bytes,
                                       const uint8_t public_key[LK_POW2_PUBLIC_KEY_BYTES]);

#endif
