/* Key generation (FIPS 204, algorithms 1 and 6). The matrix is made one row at a time. */
#include <string.h>

#include "common/ct.h"
#include "common/declassify.h"
#include "keccak/sha3.h"
#include "mldsa/pack.h"
#include "mldsa/sample.h"
#include "mldsa/vector.h"

#define GROUPS LK_MLDSA_GROUP_HINTS

typedef struct {
    uint8_t input[LK_MLDSA_SEED_BYTES + 2]; /* the seed, k and l */
    struct {
        uint8_t rho[LK_MLDSA_RHO_BYTES];
        uint8_t secret_seed[LK_MLDSA_HASH_BYTES];
        uint8_t key[LK_MLDSA_KEY_BYTES];
    } seeds;
    lk_mldsa_poly *s1;
    lk_mldsa_poly *t, *scratch; /* a batch of rows each */
} secrets;

static void times_matrix(const lk_mldsa_span *span, const secrets *s) {
    lk_mldsa_poly row[LK_MLDSA_MAX_L];
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_MATRIX); lk_mldsa_walk_next(&walk);) {
        lk_mldsa_expand_row(span->hiding->params, row, s->seeds.rho, span->first + walk.row);
        lk_mldsa_row_product(&walk, s->t + walk.row, row, s->s1);
    }
    lk_mldsa_vector_reduce(span, s->t);
    lk_mldsa_vector_intt(span, s->t);
}

/* A batch of rows of s2, t1 and t0. */
static void derive_rows(const lk_mldsa_hiding *hiding, const secrets *s, unsigned first,
                        uint8_t *public_key, uint8_t *secret_key) {
    const lk_mldsa_params *params = hiding->params;
    const unsigned count = lk_mldsa_batch(hiding);
    const lk_mldsa_span of_s1 = {hiding, LK_MLDSA_GROUP_S1, first, count};
    const lk_mldsa_span of_s2 = {hiding, LK_MLDSA_GROUP_S2, first, count};
    const lk_mldsa_span mixed = {hiding, LK_MLDSA_GROUP_MIXED, first, count};
    const lk_mldsa_span of_t0 = {hiding, LK_MLDSA_GROUP_T0, first, count};
    uint8_t *s2 = secret_key + lk_mldsa_small_offset(params, params->l + first);
    uint8_t *t0 = secret_key + lk_mldsa_small_offset(params, params->l + params->k) +
                  first * LK_MLDSA_PACKED_BYTES(LK_MLDSA_T0_BITS);
    uint8_t *t1 = public_key + LK_MLDSA_RHO_BYTES + first * LK_MLDSA_PACKED_BYTES(LK_MLDSA_T1_BITS);

    times_matrix(&of_s1, s);
    lk_mldsa_vector_expand_secret(&of_s2, s->scratch, s->seeds.secret_seed, params->l + first);
    lk_mldsa_vector_pack_signed(&of_s2, s2, s->scratch, params->eta_bits, params->eta);
    lk_mldsa_vector_add(&mixed, s->t, s->scratch);
    lk_mldsa_vector_power2round(&of_t0, s->scratch, s->t);
    lk_mldsa_vector_pack_signed(&of_t0, t0, s->t, LK_MLDSA_T0_BITS, LK_MLDSA_T0_TOP);
    for (unsigned i = 0; i < count && !lk_mldsa_hiding_failed(hiding); i++) {
        t1 = lk_mldsa_pack(t1, s->scratch + i, LK_MLDSA_T1_BITS);
    }
}

static lk_status derive_keys(const lk_mldsa_hiding *hiding, secrets *s, uint8_t *public_key,
                             uint8_t *secret_key) {
    const lk_mldsa_params *params = hiding->params;
    s->input[LK_MLDSA_SEED_BYTES] = params->k;
    s->input[LK_MLDSA_SEED_BYTES + 1] = params->l;
    lk_shake256(&s->seeds, sizeof s->seeds, s->input, sizeof s->input);
    lk_declassify(s->seeds.rho, LK_MLDSA_RHO_BYTES, "rho is part of the public key");
    lk_mldsa_copy_key(hiding, secret_key + LK_MLDSA_SK_KEY, s->seeds.key);

    const lk_mldsa_span of_s1 = {hiding, LK_MLDSA_GROUP_S1, 0, params->l};
    lk_mldsa_vector_expand_secret(&of_s1, s->s1, s->seeds.secret_seed, 0);
    lk_mldsa_vector_pack_signed(&of_s1, secret_key + LK_MLDSA_SK_VECTORS, s->s1, params->eta_bits,
                                params->eta);
    lk_mldsa_vector_ntt(&of_s1, s->s1);
    for (unsigned first = 0; first < params->k; first += lk_mldsa_batch(hiding)) {
        derive_rows(hiding, s, first, public_key, secret_key);
    }
    if (lk_mldsa_hiding_failed(hiding)) {
        return LK_ERROR_RANDOM;
    }

    size_t public_bytes = LK_MLDSA_PUBLIC_KEY_BYTES(params->set);
    memcpy(public_key, s->seeds.rho, LK_MLDSA_RHO_BYTES);
    lk_declassify(public_key, public_bytes, "the public key");
    memcpy(secret_key, s->seeds.rho, LK_MLDSA_RHO_BYTES);
    lk_shake256(secret_key + LK_MLDSA_SK_TR, LK_MLDSA_HASH_BYTES, public_key, public_bytes);
    return LK_OK;
}

/* The frame has the size that the set and the protection need, both public and checked. */
static LK_NOINLINE lk_status derive_on_stack(lk_mldsa_hiding *hiding, secrets *s,
                                             uint8_t *public_key, uint8_t *secret_key) {
    const unsigned l = hiding->params->l, batch = lk_mldsa_batch(hiding);
    size_t bytes = (l + 2 * batch) * sizeof(lk_mldsa_poly) + lk_mldsa_kept_bytes(hiding, GROUPS);
    s->s1 = __builtin_alloca(bytes);
    s->t = s->s1 + l;
    s->scratch = s->t + batch;
    lk_mldsa_keep_orders(hiding, GROUPS, (uint8_t *)(s->scratch + batch));
    lk_status status = derive_keys(hiding, s, public_key, secret_key);
    lk_wipe(s->s1, bytes);
    return status;
}

/* A NULL seed is drawn. */
static lk_status generate(lk_mldsa_set set, lk_mldsa_protection protection, uint8_t *public_key,
                          uint8_t *secret_key, const uint8_t *seed) {
    const lk_mldsa_params *params = lk_mldsa_params_of(set);
    if (params == NULL) {
        return LK_ERROR_ARGUMENT;
    }
    secrets s;
    lk_mldsa_hiding hiding;
    lk_status status = lk_mldsa_hiding_begin(&hiding, params, protection);
    if (status == LK_OK && seed == NULL) {
        status = lk_random_bytes(s.input, LK_MLDSA_SEED_BYTES);
    } else if (status == LK_OK) {
        memcpy(s.input, seed, LK_MLDSA_SEED_BYTES);
    }
    if (status == LK_OK) {
        status = derive_on_stack(&hiding, &s, public_key, secret_key);
    }
    LK_WIPE(s);
    if (status != LK_OK) {
        lk_wipe(public_key, LK_MLDSA_PUBLIC_KEY_BYTES(set));
        lk_wipe(secret_key, LK_MLDSA_SECRET_KEY_BYTES(set));
    }
    return status;
}

lk_status lk_mldsa_keygen(lk_mldsa_set set, lk_mldsa_protection protection, uint8_t *public_key,
                          uint8_t *secret_key) {
    return generate(set, protection, public_key, secret_key, NULL);
}

lk_status lk_mldsa_keygen_from_seed(lk_mldsa_set set, lk_mldsa_protection protection,
                                    uint8_t *public_key, uint8_t *secret_key,
                                    const uint8_t seed[LK_MLDSA_SEED_BYTES]) {
    return generate(set, protection, public_key, secret_key, seed);
}
