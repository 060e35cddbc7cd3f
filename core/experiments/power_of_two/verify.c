#include <string.h>

#include "encoding.h"
#include "parts.h"
#include "ring.h"

/* UseHint: a hint moves the high part one step, towards the nearer neighbour. */
static uint32_t use_hint(uint32_t hint, uint32_t r) {
    return high_part(r, W0_BITS) + (centred(r, W0_BITS) < 0 ? -hint : hint);
}

/* A row of w1, from A * z - c * t1 * 2^d. */
static void recover_row(uint32_t w1[N], unsigned row, const uint32_t *z, const uint32_t c[N],
                        const uint8_t *signature, const uint8_t *public_key) {
    uint32_t factor[N], hints[N];
    memset(w1, 0, N * sizeof *w1);
    for (unsigned column = 0; column < L; column++) {
        lk_pow2_matrix_entry(factor, public_key, row, column);
        lk_pow2_multiply_add(w1, factor, z + column * N);
    }
    lk_pow2_unpack(factor, public_key + T1_AT + PACKED_BYTES(row, T1_BITS), N, T1_BITS);
    for (size_t n = 0; n < N; n++) {
        factor[n] = -(factor[n] << T0_BITS);
    }
    lk_pow2_multiply_add(w1, factor, c);
    lk_pow2_unpack(hints, signature + HINTS_AT + PACKED_BYTES(row, 1), N, 1);
    for (size_t n = 0; n < N; n++) {
        w1[n] = use_hint(hints[n], w1[n]);
    }
}

lk_status lk_pow2_verify(const uint8_t *signature, size_t signature_bytes, const uint8_t *message,
                         size_t message_bytes, const uint8_t public_key[LK_POW2_PUBLIC_KEY_BYTES]) {
    uint32_t z[L * N], w1[K * N], c[N];
    uint8_t mu[MU_BYTES], seed[SEED_BYTES];
    if (signature_bytes != LK_POW2_SIGNATURE_BYTES) {
        return LK_ERROR_SIGNATURE;
    }
    lk_pow2_unpack(z, signature + Z_AT, L * N, Z_BITS);
    for (size_t n = 0; n < L * N; n++) {
        z[n] = (uint32_t)centred(z[n], Z_BITS);
    }
    if (!lk_pow2_plain_parts.within(z, L * N, Q_BITS, GAMMA1 - BETA, LK_POW2_PLAIN)) {
        return LK_ERROR_SIGNATURE;
    }
    lk_pow2_challenge(c, signature);
    for (unsigned row = 0; row < K; row++) {
        recover_row(w1 + row * N, row, z, c, signature, public_key);
    }
    lk_pow2_digest(mu, public_key, message, message_bytes);
    lk_pow2_commit(seed, mu, w1);
    return memcmp(seed, signature, SEED_BYTES) == 0 ? LK_OK : LK_ERROR_SIGNATURE;
}
