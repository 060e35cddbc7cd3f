#include "encoding.h"

#include <string.h>

#include "keccak/sha3.h"

void lk_pow2_pack(uint8_t *out, const uint32_t *values, size_t count, unsigned bits) {
    uint32_t window = 0;
    for (size_t i = 0, held = 0; i < count; i++) {
        window |= (values[i] & ((1u << bits) - 1)) << held;
        for (held += bits; held >= 8; held -= 8, window >>= 8) {
            *out++ = (uint8_t)window;
        }
    }
}

void lk_pow2_unpack(uint32_t *values, const uint8_t *in, size_t count, unsigned bits) {
    uint32_t window = 0;
    for (size_t i = 0, held = 0; i < count; i++, held -= bits, window >>= bits) {
        for (; held < bits; held += 8) {
            window |= (uint32_t)*in++ << held;
        }
        values[i] = window & ((1u << bits) - 1);
    }
}

void lk_pow2_matrix_entry(uint32_t entry[N], const uint8_t rho[SEED_BYTES], unsigned row,
                          unsigned column) {
    uint8_t bytes[PACKED_BYTES(1, Q_BITS)];
    memcpy(bytes, rho, SEED_BYTES);
    bytes[SEED_BYTES] = (uint8_t)column;
    bytes[SEED_BYTES + 1] = (uint8_t)row;
    lk_shake128(bytes, sizeof bytes, bytes, SEED_BYTES + 2);
    lk_pow2_unpack(entry, bytes, N, Q_BITS);
}

static void hash_both(uint8_t *out, size_t out_bytes, const uint8_t *first, size_t first_bytes,
                      const uint8_t *second, size_t second_bytes) {
    lk_sponge sponge;
    lk_shake256_init(&sponge);
    lk_sponge_absorb(&sponge, first, first_bytes);
    lk_sponge_absorb(&sponge, second, second_bytes);
    lk_sponge_finish(&sponge);
    lk_sponge_squeeze(&sponge, out, out_bytes);
}

void lk_pow2_digest(uint8_t mu[MU_BYTES], const uint8_t *public_key, const uint8_t *message,
                    size_t message_bytes) {
    hash_both(mu, MU_BYTES, public_key, LK_POW2_PUBLIC_KEY_BYTES, message, message_bytes);
}

void lk_pow2_commit(uint8_t seed[SEED_BYTES], const uint8_t mu[MU_BYTES],
                    const uint32_t w1[K * N]) {
    uint8_t packed[PACKED_BYTES(K, W1_BITS)];
    lk_pow2_pack(packed, w1, K * N, W1_BITS);
    hash_both(seed, SEED_BYTES, mu, MU_BYTES, packed, sizeof packed);
}

void lk_pow2_challenge(uint32_t c[N], const uint8_t seed[SEED_BYTES]) {
    lk_sponge sponge;
    uint64_t signs;
    lk_shake256_init(&sponge);
    lk_sponge_absorb(&sponge, seed, SEED_BYTES);
    lk_sponge_finish(&sponge);
    lk_sponge_squeeze(&sponge, &signs, sizeof signs);
    memset(c, 0, N * sizeof *c);
    for (unsigned i = N - CHALLENGE_WEIGHT; i < N; i++, signs >>= 1) {
        uint8_t place;
        do {
            lk_sponge_squeeze(&sponge, &place, 1);
        } while (place > i);
        c[i] = c[place];
        c[place] = 1 - 2 * (uint32_t)(signs & 1);
    }
}
