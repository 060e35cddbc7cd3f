/* K-PKE (FIPS 203, section 5). Matrix entries are sampled as they are used.
 *
 * Each function returns LK_OK, or LK_ERROR_RANDOM after the first transform that had no good
 * randomness; its output is then incomplete. */
#ifndef LK_MLKEM_PKE_H
#define LK_MLKEM_PKE_H

#include "common/random.h"
#include "lk.h"

typedef struct {
    unsigned rank; /* k */
    unsigned eta1, u_bits, v_bits;
    lk_ntt_protection protection;
    lk_random_watch watch; /* started unless the protection is plain */
} lk_mlkem_context;

/* Writes 384 k + 32 bytes of public key and 384 k of secret key. */
LK_MUST_CHECK lk_status lk_mlkem_pke_keygen(const lk_mlkem_context *context, uint8_t *public_key,
                                            uint8_t *secret_key, const uint8_t d[32]);

/* Where a ciphertext goes. A re-encryption is compared piece by piece, and never stored whole. */
typedef struct {
    uint8_t *out;            /* if not NULL; otherwise */
    const uint8_t *expected; /* is compared with it, */
    uint32_t differs;        /* and this secret mask is set if they differ */
} lk_mlkem_sink;

LK_MUST_CHECK lk_status lk_mlkem_pke_encrypt(const lk_mlkem_context *context, lk_mlkem_sink *sink,
                                             const uint8_t *public_key, const uint8_t message[32],
                                             const uint8_t coins[32]);

LK_MUST_CHECK lk_status lk_mlkem_pke_decrypt(const lk_mlkem_context *context, uint8_t message[32],
                                             const uint8_t *secret_key, const uint8_t *ciphertext);

#endif
