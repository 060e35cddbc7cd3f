#include "common/coprocessor.h"

#define UNROLLED _Pragma("GCC unroll 25")

INLINE uint64_t rotated_left(uint64_t lane, unsigned amount) {
    return lane << amount % 64 | lane >> (64 - amount % 64) % 64;
}

/* FIPS 202, section 3.2, with the offsets and round constants computed as it defines them. */
static void keccak_f1600(uint64_t lanes[25]) {
    unsigned feedback = 1;
    for (int round = 0; round < 24; round++) {
        uint64_t parity[5] = {0}, moved[25];
        UNROLLED for (int i = 0; i < 25; i++) {
            parity[i % 5] ^= lanes[i];
        }
        UNROLLED for (int i = 0; i < 25; i++) {
            lanes[i] ^= parity[(i + 4) % 5] ^ rotated_left(parity[(i + 1) % 5], 1);
        }
        moved[0] = lanes[0];
        unsigned x = 1, y = 0;
        UNROLLED for (unsigned t = 0; t < 24; t++) {
            unsigned next_y = (2 * x + 3 * y) % 5;
            moved[y + 5 * next_y] = rotated_left(lanes[x + 5 * y], (t + 1) * (t + 2) / 2);
            x = y, y = next_y;
        }
        UNROLLED for (int i = 0; i < 25; i++) {
            lanes[i] =
                moved[i] ^ (~moved[i - i % 5 + (i + 1) % 5] & moved[i - i % 5 + (i + 2) % 5]);
        }
        UNROLLED for (int j = 0; j < 7; j++) {
            lanes[0] ^= (uint64_t)(feedback & 1) << ((1 << j) - 1);
            feedback = (feedback << 1 ^ (feedback >> 7) * 0x71) & 255;
        }
    }
}

void permute_state(const ll_call *call, const trace_state *state) {
    uint64_t lanes[25] = {0};
    for (uint32_t i = 0, word; i < KECCAK_BYTES / 4; i++) {
        state->read(state->context, call->keccak_address + 4 * i, 4, &word);
        lanes[i / 2] |= (uint64_t)word << i % 2 * 32;
    }
    keccak_f1600(lanes);
    for (uint32_t i = 0; i < KECCAK_BYTES / 4; i++)
        state->write(state->context, call->keccak_address + 4 * i, 4,
                     (uint32_t)(lanes[i / 2] >> i % 2 * 32));
}
