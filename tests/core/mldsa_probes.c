/* ML-DSA's inline functions, and checks too long for Python, under names that tests can call. */
#define LK_MLDSA_SET LK_MLDSA_65
#define LK_MLDSA_PROTECTION LK_NTT_FULL_SHUFFLED
#include "lk_mldsa_nist.h"
#include "mldsa/rounding.h"

int probe_keypair(unsigned char *pk, unsigned char *sk) {
    return crypto_sign_keypair(pk, sk);
}

int probe_sign(unsigned char *sm, unsigned long long *smlen, const unsigned char *m,
               unsigned long long mlen, const unsigned char *sk) {
    return crypto_sign(sm, smlen, m, mlen, sk);
}

int probe_open(unsigned char *m, unsigned long long *mlen, const unsigned char *sm,
               unsigned long long smlen, const unsigned char *pk) {
    return crypto_sign_open(m, mlen, sm, smlen, pk);
}

/* FIPS 204, algorithm 36, as written. */
static int32_t standard_decompose(int32_t r, int32_t gamma2, int32_t *r0) {
    r = (r + LK_MLDSA_Q) % LK_MLDSA_Q;
    *r0 = r % (2 * gamma2);
    if (*r0 > gamma2) {
        *r0 -= 2 * gamma2;
    }
    if (r - *r0 == LK_MLDSA_Q - 1) {
        --*r0;
        return 0;
    }
    return (r - *r0) / (2 * gamma2);
}

/* How many residues Decompose gets right. */
int probe_decompose_everything(lk_mldsa_set set) {
    const lk_mldsa_params *params = lk_mldsa_params_of(set);
    int right = 0;
    for (int32_t start = 0; start < LK_MLDSA_Q; start += LK_MLDSA_N) {
        lk_mldsa_poly high, low;
        for (int32_t j = 0; j < LK_MLDSA_N; j++) {
            low.coeffs[j] = (start + j) % LK_MLDSA_Q;
        }
        lk_mldsa_decompose(&high, &low, &params->rounding);
        for (int32_t j = 0; j < LK_MLDSA_N && start + j < LK_MLDSA_Q; j++) {
            int32_t r0, r1 = standard_decompose(start + j, params->gamma2, &r0);
            right += high.coeffs[j] == r1 && low.coeffs[j] == r0;
        }
    }
    return right;
}

/* How many hints are wrong, for every w1 and the low parts around -gamma2, 0 and gamma2. */
int probe_wrong_hints(lk_mldsa_set set) {
    const lk_mldsa_params *params = lk_mldsa_params_of(set);
    int wrong = 0;
    for (int32_t w1 = 0; w1 <= params->rounding.largest; w1++) {
        lk_mldsa_poly high, low;
        lk_mldsa_hints hints;
        for (int32_t j = 0; j < LK_MLDSA_N; j++) {
            high.coeffs[j] = w1;
            low.coeffs[j] = (j % 3 - 1) * params->gamma2 + j / 3 - LK_MLDSA_N / 6;
        }
        lk_mldsa_make_hints(params, &hints, &low, &high);
        for (int32_t j = 0; j < LK_MLDSA_N; j++) {
            int32_t r0, r = w1 * 2 * params->gamma2 + low.coeffs[j];
            uint32_t changes = standard_decompose(r, params->gamma2, &r0) != w1;
            wrong += (hints.words[j / 32] >> j % 32 & 1) != changes;
        }
    }
    return wrong;
}
