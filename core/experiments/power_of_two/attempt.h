/* One pass of the signing loop (algorithm 2, lines 6 to 15), apart so that it can be assessed. */
#ifndef LK_POW2_ATTEMPT_H
#define LK_POW2_ATTEMPT_H

#include "common/random.h"
#include "params.h"

/* What all attempts at one signature have in common. */
typedef struct {
    uint32_t matrix[K][L][N];
    uint8_t mu[MU_BYTES];
    const uint8_t *open_key;
    const uint32_t *secret;
    unsigned shares;
    lk_random_watch watch;
} lk_pow2_signer;

/* Checks the number of shares, starts the watch and refreshes the key. */
LK_MUST_CHECK lk_status lk_pow2_signer_start(lk_pow2_signer *signer, const uint8_t *message,
                                             size_t message_bytes, const uint8_t *open_key,
                                             uint32_t *secret, unsigned shares);

/* Uses up y[shares][L * N], and wipes it. Writes the signature only if it returns LK_OK.
 * A rejection is LK_ERROR_ATTEMPTS. */
LK_MUST_CHECK lk_status lk_pow2_attempt(uint8_t signature[LK_POW2_SIGNATURE_BYTES],
                                        const lk_pow2_signer *signer, uint32_t *y);

#endif
