#include "masking/keccak.h"

#include <string.h>

#include "common/ct.h"

#define WORDS LK_KECCAK_WORDS
#define ROUNDS 24

static const uint32_t round_constants[ROUNDS][2] = {
    {0x00000001, 0x00000000}, {0x00008082, 0x00000000}, {0x0000808a, 0x80000000},
    {0x80008000, 0x80000000}, {0x0000808b, 0x00000000}, {0x80000001, 0x00000000},
    {0x80008081, 0x80000000}, {0x00008009, 0x80000000}, {0x0000008a, 0x00000000},
    {0x00000088, 0x00000000}, {0x80008009, 0x00000000}, {0x8000000a, 0x00000000},
    {0x8000808b, 0x00000000}, {0x0000008b, 0x80000000}, {0x00008089, 0x80000000},
    {0x00008003, 0x80000000}, {0x00008002, 0x80000000}, {0x00000080, 0x80000000},
    {0x0000800a, 0x00000000}, {0x8000000a, 0x80000000}, {0x80008081, 0x80000000},
    {0x00008080, 0x80000000}, {0x80000001, 0x00000000}, {0x80008008, 0x80000000},
};

/* Rho and pi follow one cycle through 24 lanes (FIPS 202, algorithms 2 and 3). */
void lk_share_keccak_round_c(uint32_t state[WORDS], uint32_t next[WORDS], uint32_t after[WORDS]) {
    uint64_t lanes[25], moved[25], parity[5];
    memcpy(lanes, state, sizeof lanes);
    for (unsigned x = 0; x < 5; x++) {
        parity[x] = lanes[x] ^ lanes[x + 5] ^ lanes[x + 10] ^ lanes[x + 15] ^ lanes[x + 20];
    }
    for (unsigned i = 0; i < 25; i++) {
        uint64_t right = parity[(i + 1) % 5];
        lanes[i] ^= parity[(i + 4) % 5] ^ (right << 1 | right >> 63);
    }
    moved[0] = lanes[0];
    for (unsigned step = 1, x = 1, y = 0; step < 25; step++) {
        unsigned offset = step * (step + 1) / 2 % 64, row = (2 * x + 3 * y) % 5;
        uint64_t lane = lanes[x + 5 * y];
        x = y;
        y = row;
        moved[x + 5 * y] = lane << offset | lane >> (-offset & 63);
    }
    for (unsigned i = 0; i < 25; i++) {
        const uint64_t *row = moved + i / 5 * 5, *one = row + (i + 1) % 5, *two = row + (i + 2) % 5;
        lanes[i] = moved[i] ^ (~*one & *two);
        memcpy(next + 2 * i, one, sizeof *one);
        memcpy(after + 2 * i, two, sizeof *two);
    }
    memcpy(state, lanes, sizeof lanes);
    LK_WIPE(lanes);
    LK_WIPE(moved);
    LK_WIPE(parity);
}

/* ~b & c is c ^ (b & c), so every share takes the same steps and only b & c has cross terms. */
void lk_sec_keccak(uint32_t *state, unsigned shares) {
    LK_SCRATCH(next, shares * WORDS);
    LK_SCRATCH(after, shares * WORDS);
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (unsigned i = 0; i < shares; i++) {
            lk_share_keccak_round(state + i * WORDS, next + i * WORDS, after + i * WORDS);
        }
        lk_sec_cross_terms_into(state, next, after, WORDS, shares);
        lk_share_xor(state, state, round_constants[round], 2);
    }
    lk_share_zero(next, LK_WORDS(next));
    lk_share_zero(after, LK_WORDS(after));
}
