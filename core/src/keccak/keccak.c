#include "keccak/keccak.h"

#include <string.h>

#include "common/ct.h"

static const uint64_t round_constants[24] = {
    0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
    0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
    0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
    0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
    0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
    0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};

/* By [y][x]: FIPS 202, table 2, modulo 64. */
static const uint8_t rho_offsets[5][5] = {
    {0, 1, 62, 28, 27},  {36, 44, 6, 55, 20}, {3, 10, 43, 25, 39},
    {41, 45, 15, 21, 8}, {18, 2, 61, 56, 14},
};

/* Unrolled, every index and rotation is a constant. */
#define FOR_FIVE(i) _Pragma("GCC unroll 5") for (int i = 0; i < 5; i++)

LK_INLINE uint64_t rotate_left(uint64_t lane, unsigned bits) {
    return lane << bits | lane >> (-bits & 63);
}

void lk_keccak_permute_c(lk_keccak_state *state) {
    uint64_t *a = state->lanes;
    uint64_t parity[5], moved[LK_KECCAK_LANES];
    for (int round = 0; round < 24; round++) {
        FOR_FIVE(x) {
            parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
        }
        FOR_FIVE(x) {
            uint64_t theta = parity[(x + 4) % 5] ^ rotate_left(parity[(x + 1) % 5], 1);
            FOR_FIVE(y) {
                moved[y + 5 * ((2 * x + 3 * y) % 5)] =
                    rotate_left(a[x + 5 * y] ^ theta, rho_offsets[y][x]);
            }
        }
        FOR_FIVE(y) {
            const uint64_t *row = &moved[5 * y];
            FOR_FIVE(x) {
                a[x + 5 * y] = row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]);
            }
        }
        a[0] ^= round_constants[round];
    }
    LK_WIPE(parity);
    LK_WIPE(moved);
}

void lk_keccak_xor_lanes_c(uint64_t *lanes, const void *in, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t lane;
        memcpy(&lane, (const uint8_t *)in + sizeof lane * i, sizeof lane);
        lanes[i] ^= lane;
    }
}

void lk_keccak_read_lanes_c(const uint64_t *lanes, void *out, size_t count) {
    memcpy(out, lanes, sizeof *lanes * count);
}
