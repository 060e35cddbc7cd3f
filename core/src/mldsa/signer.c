#include "mldsa/signer.h"

#include <string.h>

#include "common/ct.h"
#include "common/declassify.h"
#include "keccak/sha3.h"
#include "mldsa/pack.h"
#include "mldsa/poly.h"
#include "mldsa/sample.h"

static void share_out(lk_mldsa_signer *signer, lk_mldsa_poly *polys) {
    unsigned k = signer->params->k, l = signer->params->l;
    signer->matrix = polys;
    signer->s1 = signer->matrix + k * l;
    signer->s2 = signer->s1 + l;
    signer->t0 = signer->s2 + k;
    signer->y = signer->t0 + k;
    signer->w = signer->y + l;
}

/* s1, s2 and t0 follow one another, in the key and in memory. */
static lk_status load_vectors(lk_mldsa_signer *signer, const uint8_t *in) {
    const lk_mldsa_params *params = signer->params;
    uint32_t out_of_range = 0;
    for (lk_mldsa_poly *s = signer->s1; s < signer->t0; s++) {
        in = lk_mldsa_unpack_signed(s, in, params->eta_bits, params->eta);
        out_of_range |= lk_mldsa_reaches(s, params->eta + 1);
    }
    if (lk_declassified(out_of_range, "whether the key is well formed: every real key is")) {
        return LK_ERROR_KEY;
    }
    for (unsigned i = 0; i < params->k; i++) {
        in = lk_mldsa_unpack_signed(&signer->t0[i], in, LK_MLDSA_T0_BITS,
                                    1 << (LK_MLDSA_T0_BITS - 1));
    }
    for (lk_mldsa_poly *poly = signer->s1; poly < signer->t0 + params->k; poly++) {
        if (!lk_mldsa_forward(&signer->transforms, poly)) {
            return LK_ERROR_RANDOM;
        }
    }
    return LK_OK;
}

static void derive_mask_seed(lk_mldsa_signer *signer, const uint8_t key[LK_MLDSA_KEY_BYTES]) {
    lk_sponge sponge;
    lk_shake256_init(&sponge);
    lk_sponge_absorb(&sponge, key, LK_MLDSA_KEY_BYTES);
    lk_sponge_absorb(&sponge, signer->rnd, sizeof signer->rnd);
    lk_sponge_absorb(&sponge, signer->mu, sizeof signer->mu);
    lk_sponge_finish(&sponge);
    lk_sponge_squeeze(&sponge, signer->mask_seed, sizeof signer->mask_seed);
    LK_WIPE(sponge);
}

lk_status lk_mldsa_signer_set_up(lk_mldsa_signer *signer, lk_mldsa_poly *polys,
                                 const uint8_t *secret_key) {
    const lk_mldsa_params *params = signer->params;
    share_out(signer, polys);
    lk_status status = load_vectors(signer, secret_key + LK_MLDSA_SK_VECTORS);
    if (status != LK_OK) {
        return status;
    }
    derive_mask_seed(signer, secret_key + LK_MLDSA_SK_KEY);

    uint8_t rho[LK_MLDSA_RHO_BYTES];
    memcpy(rho, secret_key, sizeof rho);
    lk_declassify(rho, sizeof rho, "rho is part of the public key");
    for (unsigned i = 0; i < params->k; i++) {
        lk_mldsa_expand_row(params, signer->matrix + i * params->l, rho, i);
    }
    return LK_OK;
}

/* Each step below returns false if the random source has failed. */

/* y, w = A y, and its parts w0 and w1. y stays in the NTT domain. */
static bool commit(lk_mldsa_signer *signer, unsigned number) {
    const lk_mldsa_params *params = signer->params;
    for (unsigned i = 0; i < params->l; i++) {
        lk_mldsa_expand_mask(params, &signer->y[i], signer->mask_seed, number * params->l + i);
        if (!lk_mldsa_forward(&signer->transforms, &signer->y[i])) {
            return false;
        }
    }
    uint8_t *w1 = signer->w1;
    for (unsigned i = 0; i < params->k; i++) {
        lk_mldsa_dot(&signer->w[i], signer->matrix + i * params->l, signer->y, params->l);
        if (!lk_mldsa_inverse(&signer->transforms, &signer->w[i])) {
            return false;
        }
        lk_mldsa_decompose(&signer->scratch, &signer->w[i], &params->rounding);
        w1 = lk_mldsa_pack(w1, &signer->scratch, params->w1_bits);
    }
    return true;
}

static bool derive_challenge(lk_mldsa_signer *signer) {
    const lk_mldsa_params *params = signer->params;
    lk_sponge sponge;
    lk_shake256_init(&sponge);
    lk_sponge_absorb(&sponge, signer->mu, sizeof signer->mu);
    lk_sponge_absorb(&sponge, signer->w1, params->k * LK_MLDSA_PACKED_BYTES(params->w1_bits));
    lk_sponge_finish(&sponge);
    lk_sponge_squeeze(&sponge, signer->challenge_seed, params->challenge_bytes);
    LK_WIPE(sponge);
    lk_mldsa_sample_challenge(params, &signer->challenge, signer->challenge_seed);
    return lk_mldsa_forward(&signer->transforms, &signer->challenge);
}

/* scratch = c * factor, out of the NTT domain. */
static bool times_challenge(lk_mldsa_signer *signer, const lk_mldsa_poly *factor) {
    lk_mldsa_multiply(&signer->scratch, &signer->challenge, factor);
    return lk_mldsa_inverse(&signer->transforms, &signer->scratch);
}

/* z = y + c s1 and w0 - c s2. Both are checked in full, so that time does not tell which bound
 * failed, or where. Bounding w0 - c s2 accepts what the standard's bound on r0 accepts. */
static bool respond(lk_mldsa_signer *signer, uint32_t *rejected) {
    const lk_mldsa_params *params = signer->params;
    for (unsigned i = 0; i < params->l; i++) {
        lk_mldsa_multiply_add(&signer->y[i], &signer->challenge, &signer->s1[i]);
        if (!lk_mldsa_inverse(&signer->transforms, &signer->y[i])) {
            return false;
        }
        *rejected |= lk_mldsa_reaches(&signer->y[i], params->gamma1 - params->beta);
    }
    for (unsigned i = 0; i < params->k; i++) {
        if (!times_challenge(signer, &signer->s2[i])) {
            return false;
        }
        lk_mldsa_subtract(&signer->w[i], &signer->scratch);
        *rejected |= lk_mldsa_reaches(&signer->w[i], params->gamma2 - params->beta);
    }
    return true;
}

static bool make_hints(lk_mldsa_signer *signer, uint32_t *rejected) {
    const lk_mldsa_params *params = signer->params;
    const uint8_t *w1 = signer->w1;
    uint32_t count = 0;
    for (unsigned i = 0; i < params->k; i++) {
        if (!times_challenge(signer, &signer->t0[i])) {
            return false;
        }
        *rejected |= lk_mldsa_reaches(&signer->scratch, params->gamma2);
        lk_mldsa_add(&signer->w[i], &signer->scratch);
        w1 = lk_mldsa_unpack(&signer->scratch, w1, params->w1_bits);
        count += lk_mldsa_make_hints(params, &signer->hints[i], &signer->w[i], &signer->scratch);
    }
    *rejected |= lk_barrier(params->omega - count) >> 31;
    return true;
}

static void encode(lk_mldsa_signer *signer, uint8_t *signature) {
    const lk_mldsa_params *params = signer->params;
    memcpy(signature, signer->challenge_seed, params->challenge_bytes);
    uint8_t *next = signature + params->challenge_bytes;
    for (unsigned i = 0; i < params->l; i++) {
        next = lk_mldsa_pack_signed(next, &signer->y[i], params->z_bits, params->gamma1);
    }
    lk_declassify(signature, (size_t)(next - signature), "the accepted challenge and z are sent");
    lk_declassify(signer->hints, params->k * sizeof signer->hints[0],
                  "the accepted hints are sent");
    lk_mldsa_pack_hints(params, next, signer->hints);
}

int lk_mldsa_signer_attempt(lk_mldsa_signer *signer, unsigned number, uint8_t *signature) {
    uint32_t rejected = 0;
    if (!commit(signer, number) || !derive_challenge(signer) || !respond(signer, &rejected)) {
        return LK_ERROR_RANDOM;
    }
    if (lk_declassified(rejected, "whether z and r0 are both in bounds: the odds do not depend on "
                                  "the key")) {
        return LK_MLDSA_REJECTED;
    }
    if (!make_hints(signer, &rejected)) {
        return LK_ERROR_RANDOM;
    }
    if (lk_declassified(rejected,
                        "whether c t0 and the hints fit: this follows from a response "
                        "that is safe to send and from t0, which the proof makes public")) {
        return LK_MLDSA_REJECTED;
    }
    encode(signer, signature);
    return LK_OK;
}

void lk_mldsa_signer_wipe(lk_mldsa_signer *signer) {
    const lk_mldsa_poly *end = signer->w + signer->params->k;
    lk_wipe(signer->s1, (size_t)(end - signer->s1) * sizeof *end);
    LK_WIPE(*signer);
}
