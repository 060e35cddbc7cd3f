/* Arithmetic modulo q = 2^23 - 2^13 + 1, in constant time. */
#ifndef LK_MLDSA_FIELD_H
#define LK_MLDSA_FIELD_H

#include "config.h"
#include "mldsa/constants.h"

#define LK_MLDSA_N 256

#ifndef __ASSEMBLER__

#include <stdint.h>

typedef struct {
    int32_t coeffs[LK_MLDSA_N];
} lk_mldsa_poly;

/* x / 2^32 mod q, of magnitude at most |x| / 2^32 + q / 2: below q if |x| < 2^31 q. */
LK_INLINE int32_t lk_mldsa_montgomery(int64_t x) {
    int32_t t = (int32_t)((uint32_t)x * LK_MLDSA_NEG_Q_INVERSE);
    return (int32_t)((x + (int64_t)t * LK_MLDSA_Q) >> 32);
}

LK_INLINE int32_t lk_mldsa_times(int32_t a, int32_t b) {
    return lk_mldsa_montgomery((int64_t)a * b);
}

/* From (-q, q) to [0, q). */
LK_INLINE int32_t lk_mldsa_positive(int32_t a) {
    return a + ((a >> 31) & LK_MLDSA_Q);
}

/* From |a| < 2^30 to |a| < 2^22 + 2^20, by subtracting q round(a / 2^23). A residue of magnitude
 * below 2^21 comes out as its centred representative, so norms up to that bound can be checked. */
LK_INLINE int32_t lk_mldsa_reduce(int32_t a) {
    return a - ((a + (1 << 22)) >> 23) * LK_MLDSA_Q;
}

#endif
#endif
