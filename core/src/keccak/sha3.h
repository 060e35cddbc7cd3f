/* SHA-3 and SHAKE (FIPS 202), unprotected. Time depends on lengths only.
 *
 * Order: init, absorb any number of times, finish, squeeze any number of times. Buffers may have
 * any alignment. A sponge may be copied. Wipe one that has seen a secret: LK_WIPE(sponge). */
#ifndef LK_KECCAK_SHA3_H
#define LK_KECCAK_SHA3_H

#include "keccak/keccak.h"

/* Bytes in a block. */
#define LK_SHAKE128_RATE 168
#define LK_SHAKE256_RATE 136
#define LK_SHA3_256_RATE 136
#define LK_SHA3_512_RATE 72

typedef struct {
    lk_keccak_state state;
    uint32_t position; /* bytes of this block already absorbed or squeezed */
    uint16_t rate;
    uint16_t suffix; /* the domain bits and the first bit of the padding */
} lk_sponge;

void lk_shake128_init(lk_sponge *sponge);
void lk_shake256_init(lk_sponge *sponge);
void lk_sha3_256_init(lk_sponge *sponge);
void lk_sha3_512_init(lk_sponge *sponge);

/* `in` may be NULL if `bytes` is 0. */
void lk_sponge_absorb(lk_sponge *sponge, const void *in, size_t bytes);

/* Pads. No permutation runs until output is asked for. */
void lk_sponge_finish(lk_sponge *sponge);

void lk_sponge_squeeze(lk_sponge *sponge, void *out, size_t bytes);

/* Squeezes blocks * rate / 4 little-endian words, with one permutation for each block. */
LK_INLINE void lk_sponge_squeeze_blocks(lk_sponge *sponge, uint32_t *words, size_t blocks) {
    lk_sponge_squeeze(sponge, words, blocks * sponge->rate);
}

/* In one call. These wipe their state, and `out` may overlap `in`. */
void lk_shake128(void *out, size_t out_bytes, const void *in, size_t in_bytes);
void lk_shake256(void *out, size_t out_bytes, const void *in, size_t in_bytes);
void lk_sha3_256(uint8_t out[32], const void *in, size_t in_bytes);
void lk_sha3_512(uint8_t out[64], const void *in, size_t in_bytes);

#endif
