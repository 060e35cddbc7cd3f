/* Key generation (FIPS 204, algorithms 1 and 6). The matrix is made one row at a time. */
#include <string.h>

#include "common/ct.h"
#include "common/declassify.h"
#include "keccak/sha3.h"
#include "mldsa/pack.h"
#include "mldsa/poly.h"
#include "mldsa/sample.h"
#include "mldsa/transforms.h"

typedef struct {
    uint8_t input[LK_MLDSA_SEED_BYTES + 2]; /* the seed, k and l */
    struct {
        uint8_t rho[LK_MLDSA_RHO_BYTES];
        uint8_t secret_seed[LK_MLDSA_HASH_BYTES];
        uint8_t key[LK_MLDSA_KEY_BYTES];
    } seeds;
    lk_mldsa_poly s1[LK_MLDSA_MAX_L];
    lk_mldsa_poly t;
    lk_mldsa_poly scratch;
} secrets;

static lk_status derive_keys(const lk_mldsa_params *params, const lk_mldsa_transforms *transforms,
                             secrets *s, uint8_t *public_key, uint8_t *secret_key) {
    s->input[LK_MLDSA_SEED_BYTES] = params->k;
    s->input[LK_MLDSA_SEED_BYTES + 1] = params->l;
    lk_shake256(&s->seeds, sizeof s->seeds, s->input, sizeof s->input);
    lk_declassify(s->seeds.rho, LK_MLDSA_RHO_BYTES, "rho is part of the public key");

    uint8_t *small = secret_key + LK_MLDSA_SK_VECTORS;
    for (unsigned i = 0; i < params->l; i++) {
        lk_mldsa_expand_secret(params, &s->s1[i], s->seeds.secret_seed, i);
        small = lk_mldsa_pack_signed(small, &s->s1[i], params->eta_bits, params->eta);
        if (!lk_mldsa_forward(transforms, &s->s1[i])) {
            return LK_ERROR_RANDOM;
        }
    }

    uint8_t *t0 = small + params->k * LK_MLDSA_PACKED_BYTES(params->eta_bits);
    uint8_t *t1 = public_key + LK_MLDSA_RHO_BYTES;
    for (unsigned i = 0; i < params->k; i++) {
        lk_mldsa_poly row[LK_MLDSA_MAX_L];
        lk_mldsa_expand_row(params, row, s->seeds.rho, i);
        lk_mldsa_dot(&s->t, row, s->s1, params->l);
        if (!lk_mldsa_inverse(transforms, &s->t)) {
            return LK_ERROR_RANDOM;
        }
        lk_mldsa_expand_secret(params, &s->scratch, s->seeds.secret_seed, params->l + i);
        small = lk_mldsa_pack_signed(small, &s->scratch, params->eta_bits, params->eta);
        lk_mldsa_add(&s->t, &s->scratch);
        lk_mldsa_power2round(&s->scratch, &s->t);
        t1 = lk_mldsa_pack(t1, &s->scratch, LK_MLDSA_T1_BITS);
        t0 = lk_mldsa_pack_signed(t0, &s->t, LK_MLDSA_T0_BITS, 1 << (LK_MLDSA_T0_BITS - 1));
    }

    size_t public_bytes = LK_MLDSA_PUBLIC_KEY_BYTES(params->set);
    memcpy(public_key, s->seeds.rho, LK_MLDSA_RHO_BYTES);
    lk_declassify(public_key, public_bytes, "the public key");
    memcpy(secret_key, s->seeds.rho, LK_MLDSA_RHO_BYTES);
    memcpy(secret_key + LK_MLDSA_SK_KEY, s->seeds.key, LK_MLDSA_KEY_BYTES);
    lk_shake256(secret_key + LK_MLDSA_SK_TR, LK_MLDSA_HASH_BYTES, public_key, public_bytes);
    return LK_OK;
}

/* A NULL seed is drawn. */
static lk_status generate(lk_mldsa_set set, lk_ntt_protection protection, uint8_t *public_key,
                          uint8_t *secret_key, const uint8_t *seed) {
    const lk_mldsa_params *params = lk_mldsa_params_of(set);
    if (params == NULL) {
        return LK_ERROR_ARGUMENT;
    }
    secrets s;
    lk_mldsa_transforms transforms;
    lk_status status = lk_mldsa_transforms_begin(&transforms, protection);
    if (status == LK_OK && seed == NULL) {
        status = lk_random_bytes(s.input, LK_MLDSA_SEED_BYTES);
    } else if (status == LK_OK) {
        memcpy(s.input, seed, LK_MLDSA_SEED_BYTES);
    }
    if (status == LK_OK) {
        status = derive_keys(params, &transforms, &s, public_key, secret_key);
    }
    LK_WIPE(s);
    if (status != LK_OK) {
        lk_wipe(public_key, LK_MLDSA_PUBLIC_KEY_BYTES(set));
        lk_wipe(secret_key, LK_MLDSA_SECRET_KEY_BYTES(set));
    }
    return status;
}

lk_status lk_mldsa_keygen(lk_mldsa_set set, lk_ntt_protection protection, uint8_t *public_key,
                          uint8_t *secret_key) {
    return generate(set, protection, public_key, secret_key, NULL);
}

lk_status lk_mldsa_keygen_from_seed(lk_mldsa_set set, lk_ntt_protection protection,
                                    uint8_t *public_key, uint8_t *secret_key,
                                    const uint8_t seed[LK_MLDSA_SEED_BYTES]) {
    return generate(set, protection, public_key, secret_key, seed);
}
