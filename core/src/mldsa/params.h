/* The parameter sets (FIPS 204, table 1) and where each part of a key or signature lies. */
#ifndef LK_MLDSA_PARAMS_H
#define LK_MLDSA_PARAMS_H

#include "lk_mldsa.h"
#include "mldsa/field.h"

#define LK_MLDSA_MAX_K 8
#define LK_MLDSA_MAX_L 7

#define LK_MLDSA_RHO_BYTES 32
#define LK_MLDSA_KEY_BYTES 32  /* K */
#define LK_MLDSA_HASH_BYTES 64 /* tr, rho' and rho'' */
#define LK_MLDSA_MAX_CHALLENGE_BYTES 64

#define LK_MLDSA_T0_BITS 13 /* d */
#define LK_MLDSA_T0_TOP (1 << (LK_MLDSA_T0_BITS - 1))
#define LK_MLDSA_T1_BITS 10
#define LK_MLDSA_MAX_Z_BITS 20
#define LK_MLDSA_MAX_W1_BITS 6

/* A polynomial packed at so many bits a coefficient. */
#define LK_MLDSA_PACKED_BYTES(bits) (LK_MLDSA_N / 8u * (bits))

/* Offsets in a secret key: rho, K, tr, then s1, s2 and t0. */
#define LK_MLDSA_SK_KEY LK_MLDSA_RHO_BYTES
#define LK_MLDSA_SK_TR (LK_MLDSA_SK_KEY + LK_MLDSA_KEY_BYTES)
#define LK_MLDSA_SK_VECTORS (LK_MLDSA_SK_TR + LK_MLDSA_HASH_BYTES)

/* Decompose cuts q - 1 into n steps. The assembly knows this layout. */
typedef struct {
    int32_t step;       /* 2 gamma2 */
    int32_t largest;    /* n - 1 */
    int32_t multiplier; /* round(2^48 n / q) */
} lk_mldsa_rounding;

typedef struct {
    lk_mldsa_set set;
    uint8_t k, l, eta, tau, beta, omega;
    uint8_t challenge_bytes; /* lambda / 4 */
    uint8_t eta_bits, z_bits, w1_bits;
    int32_t gamma1, gamma2;
    lk_mldsa_rounding rounding;
} lk_mldsa_params;

/* The offset in a secret key of polynomial `index` of s1 and s2. t0 is at index l + k. */
LK_INLINE size_t lk_mldsa_small_offset(const lk_mldsa_params *params, unsigned index) {
    return LK_MLDSA_SK_VECTORS + index * LK_MLDSA_PACKED_BYTES(params->eta_bits);
}

/* NULL for an unknown set. */
const lk_mldsa_params *lk_mldsa_params_of(lk_mldsa_set set);

#endif
