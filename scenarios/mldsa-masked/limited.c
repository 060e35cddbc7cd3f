/* lk_mldsa_masked_sign_internal(), but it gives up after ATTEMPTS attempts. */
#include "mldsa_masked/signer.h"

lk_status sign_limited(lk_mldsa_set set, lk_mldsa_mode mode, uint8_t *signature,
                       const uint8_t *formatted, size_t formatted_bytes, uint32_t *key,
                       size_t key_words, const uint8_t *rnd, uint32_t *workspace,
                       size_t workspace_words) {
    const lk_mldsa_message message = {LK_MLDSA_FORMATTED, formatted, formatted_bytes, NULL, 0};
    return lk_mldsa_masked_sign_within(ATTEMPTS, set, mode, signature, &message, key, key_words,
                                       rnd, workspace, workspace_words);
}
