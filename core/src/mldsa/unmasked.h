/* A signer for a key that is not masked. The caller has set params, hiding, rnd and mu. */
#ifndef LK_MLDSA_UNMASKED_H
#define LK_MLDSA_UNMASKED_H

#include "mldsa/signer.h"

size_t lk_mldsa_signer_bytes(const lk_mldsa_signer *signer);

/* Checks and expands the key, into lk_mldsa_signer_bytes() of memory that is aligned for words.
 * Call lk_mldsa_signer_wipe() whatever happens. */
lk_status lk_mldsa_signer_set_up(lk_mldsa_signer *signer, void *memory, const uint8_t *secret_key);

/* The part of that which takes s1, s2 and t0 into the NTT domain. */
void lk_mldsa_signer_transform_key(lk_mldsa_signer *signer);

/* Wipes the signer and the secret part of its memory. */
void lk_mldsa_signer_wipe(lk_mldsa_signer *signer);

#endif
