/* The paper fixes n, k, l, the challenge's weight and, for q = 2^b, both gammas. The rest is ours.
 */
#ifndef LK_POW2_PARAMS_H
#define LK_POW2_PARAMS_H

#include "pow2.h"

#define N 256
#define K 5
#define L 4
#define CHALLENGE_WEIGHT 60

#define Q_BITS 23
#define GAMMA1 (1u << (Q_BITS - 4))
#define GAMMA2 (GAMMA1 / 2)
#define ETA 5
#define BETA 235 /* gives the paper's 5 attempts; c * s exceeds it with probability below 2^-75 */

#define Z_BITS (Q_BITS - 3)
#define W0_BITS (Q_BITS - 4) /* 2 * GAMMA2 is 2^W0_BITS */
#define W1_BITS (Q_BITS - W0_BITS)
#define T0_BITS 14
#define T1_BITS (Q_BITS - T0_BITS)

#define SEED_BYTES 32
#define MU_BYTES 64
#define PACKED_BYTES(polynomials, bits) ((polynomials) * N * (bits) / 8)

/* Keys are rho, t1, t0. Signatures are the challenge's seed, z, and one bit for each hint. */
#define T1_AT SEED_BYTES
#define T0_AT (T1_AT + PACKED_BYTES(K, T1_BITS))
#define Z_AT SEED_BYTES
#define HINTS_AT (Z_AT + PACKED_BYTES(L, Z_BITS))
#define SECRET_WORDS ((L + K) * N)

_Static_assert(T0_AT == LK_POW2_PUBLIC_KEY_BYTES, "the public key ends where t0 starts");
_Static_assert(T0_AT + PACKED_BYTES(K, T0_BITS) == LK_POW2_OPEN_KEY_BYTES, "t0 ends the open key");
_Static_assert(HINTS_AT + PACKED_BYTES(K, 1) == LK_POW2_SIGNATURE_BYTES, "hints end a signature");
_Static_assert(SECRET_WORDS == LK_POW2_SECRET_WORDS(1), "a share holds s1 and s2");

/* The low `bits` bits of x, as a signed number. */
LK_INLINE int32_t centred(uint32_t x, unsigned bits) {
    return (int32_t)(x << (32 - bits)) >> (32 - bits);
}

/* What is left of x modulo q without centred(x, low_bits), shifted down. */
LK_INLINE uint32_t high_part(uint32_t x, unsigned low_bits) {
    return (x + (1u << (low_bits - 1))) << (32 - Q_BITS) >> (32 - Q_BITS + low_bits);
}

#endif
