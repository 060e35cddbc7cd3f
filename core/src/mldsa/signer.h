/* The steps of signing (FIPS 204, algorithm 7), on a key that is not masked. */
#ifndef LK_MLDSA_SIGNER_H
#define LK_MLDSA_SIGNER_H

#include "mldsa/rounding.h"
#include "mldsa/transforms.h"

/* Polynomials that a signer needs: A; s1, s2 and t0; y and w. */
#define LK_MLDSA_SIGNER_POLYS(k, l) ((k) * (l) + (l) + 2 * (k) + (l) + (k))

/* What lk_mldsa_signer_attempt() returns, besides a status, when it must be called again. */
#define LK_MLDSA_REJECTED 1

typedef struct {
    const lk_mldsa_params *params;
    lk_mldsa_transforms transforms;
    /* In the caller's polynomials. The first four are in the NTT domain. */
    lk_mldsa_poly *matrix, *s1, *s2, *t0;
    lk_mldsa_poly *y; /* then z */
    lk_mldsa_poly *w; /* then w0, then w0 - c s2 */
    lk_mldsa_poly challenge;
    lk_mldsa_poly scratch;
    lk_mldsa_hints hints[LK_MLDSA_MAX_K];
    uint8_t mask_seed[LK_MLDSA_HASH_BYTES]; /* rho'' */
    uint8_t challenge_seed[LK_MLDSA_MAX_CHALLENGE_BYTES];
    uint8_t rnd[LK_MLDSA_RND_BYTES];
    uint8_t mu[LK_MLDSA_MU_BYTES];
    uint8_t w1[LK_MLDSA_MAX_K * LK_MLDSA_PACKED_BYTES(LK_MLDSA_MAX_W1_BITS)];
} lk_mldsa_signer;

/* Checks and expands the key. The caller has set params, transforms, rnd and mu, lends
 * LK_MLDSA_SIGNER_POLYS(k, l) polynomials, and calls lk_mldsa_signer_wipe() whatever happens. */
lk_status lk_mldsa_signer_set_up(lk_mldsa_signer *signer, lk_mldsa_poly *polys,
                                 const uint8_t *secret_key);

/* Attempt number 0, 1, ... Writes the signature only if it returns LK_OK. */
int lk_mldsa_signer_attempt(lk_mldsa_signer *signer, unsigned number, uint8_t *signature);

/* Wipes the signer and the secret ones of its polynomials. */
void lk_mldsa_signer_wipe(lk_mldsa_signer *signer);

#endif
