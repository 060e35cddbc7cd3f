/* The signing entry points (FIPS 204, algorithms 2 and 7). */
#include <string.h>

#include "common/ct.h"
#include "mldsa/message.h"
#include "mldsa/signer.h"

/* Above the least bound that FIPS 204 allows (appendix C), and too few to wrap ExpandMask's index.
 * More than one attempt in six succeeds, so a real key gets here with probability below 2^-256. */
#define MAX_ATTEMPTS 1024

static lk_status sign_in(lk_mldsa_signer *signer, lk_mldsa_poly *polys, uint8_t *signature,
                         const uint8_t *secret_key) {
    int status = lk_mldsa_signer_set_up(signer, polys, secret_key);
    if (status == LK_OK) {
        status = LK_MLDSA_REJECTED;
    }
    for (unsigned number = 0; status == LK_MLDSA_REJECTED && number < MAX_ATTEMPTS; number++) {
        status = lk_mldsa_signer_attempt(signer, number, signature);
    }
    lk_mldsa_signer_wipe(signer);
    return status == LK_MLDSA_REJECTED ? LK_ERROR_ATTEMPTS : status;
}

/* A frame for each set, so that a small set does not need the stack of a large one. */
#define SIGN_ON_STACK(k, l)                                                                        \
    static LK_NOINLINE lk_status sign_##k##l(lk_mldsa_signer *signer, uint8_t *signature,          \
                                             const uint8_t *secret_key) {                          \
        lk_mldsa_poly polys[LK_MLDSA_SIGNER_POLYS(k, l)];                                          \
        return sign_in(signer, polys, signature, secret_key);                                      \
    }

SIGN_ON_STACK(4, 4)
SIGN_ON_STACK(6, 5)
SIGN_ON_STACK(8, 7)

static lk_status check_and_sign(const lk_mldsa_params *params, lk_ntt_protection protection,
                                uint8_t *signature, const lk_mldsa_message *message,
                                const uint8_t *secret_key, size_t secret_key_bytes,
                                const uint8_t *rnd) {
    if (secret_key_bytes != LK_MLDSA_SECRET_KEY_BYTES(params->set) ||
        !lk_mldsa_message_valid(message)) {
        return LK_ERROR_ARGUMENT;
    }
    lk_mldsa_signer signer;
    signer.params = params;
    lk_status status = lk_mldsa_transforms_begin(&signer.transforms, protection);
    if (status != LK_OK) {
        return status;
    }
    if (rnd != NULL) {
        memcpy(signer.rnd, rnd, sizeof signer.rnd);
    } else if (lk_random_bytes(signer.rnd, sizeof signer.rnd) != LK_OK) {
        return LK_ERROR_RANDOM;
    }
    lk_mldsa_hash_message(signer.mu, message, secret_key + LK_MLDSA_SK_TR);
    switch (params->set) {
    case LK_MLDSA_44:
        return sign_44(&signer, signature, secret_key);
    case LK_MLDSA_65:
        return sign_65(&signer, signature, secret_key);
    default:
        return sign_87(&signer, signature, secret_key);
    }
}

static lk_status sign(lk_mldsa_set set, lk_ntt_protection protection, uint8_t *signature,
                      const lk_mldsa_message *message, const uint8_t *secret_key,
                      size_t secret_key_bytes, const uint8_t *rnd) {
    const lk_mldsa_params *params = lk_mldsa_params_of(set);
    if (params == NULL) {
        return LK_ERROR_ARGUMENT;
    }
    lk_status status =
        check_and_sign(params, protection, signature, message, secret_key, secret_key_bytes, rnd);
    if (status != LK_OK) {
        lk_wipe(signature, LK_MLDSA_SIGNATURE_BYTES(set));
    }
    return status;
}

lk_status lk_mldsa_sign(lk_mldsa_set set, lk_ntt_protection protection, uint8_t *signature,
                        const uint8_t *message, size_t message_bytes, const uint8_t *context,
                        size_t context_bytes, const uint8_t *secret_key, size_t secret_key_bytes) {
    const lk_mldsa_message pure = {LK_MLDSA_PURE, message, message_bytes, context, context_bytes};
    return sign(set, protection, signature, &pure, secret_key, secret_key_bytes, NULL);
}

lk_status lk_mldsa_sign_deterministic(lk_mldsa_set set, lk_ntt_protection protection,
                                      uint8_t *signature, const uint8_t *message,
                                      size_t message_bytes, const uint8_t *context,
                                      size_t context_bytes, const uint8_t *secret_key,
                                      size_t secret_key_bytes) {
    static const uint8_t zeros[LK_MLDSA_RND_BYTES] = {0};
    const lk_mldsa_message pure = {LK_MLDSA_PURE, message, message_bytes, context, context_bytes};
    return sign(set, protection, signature, &pure, secret_key, secret_key_bytes, zeros);
}

lk_status lk_mldsa_sign_mu(lk_mldsa_set set, lk_ntt_protection protection, uint8_t *signature,
                           const uint8_t mu[LK_MLDSA_MU_BYTES], const uint8_t *secret_key,
                           size_t secret_key_bytes, const uint8_t *rnd) {
    const lk_mldsa_message hashed = {.form = LK_MLDSA_MU, .bytes = mu};
    return sign(set, protection, signature, &hashed, secret_key, secret_key_bytes, rnd);
}

lk_status lk_mldsa_sign_internal(lk_mldsa_set set, lk_ntt_protection protection, uint8_t *signature,
                                 const uint8_t *formatted, size_t formatted_bytes,
                                 const uint8_t *secret_key, size_t secret_key_bytes,
                                 const uint8_t *rnd) {
    const lk_mldsa_message message = {LK_MLDSA_FORMATTED, formatted, formatted_bytes, NULL, 0};
    return sign(set, protection, signature, &message, secret_key, secret_key_bytes, rnd);
}
