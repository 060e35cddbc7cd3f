#include "mldsa_masked/hidden_shake.h"

#include "common/ct.h"
#include "shuffle/order.h"

#define RATE_WORDS (LK_SHAKE256_RATE / 4)
#define SHAKE_SUFFIX 0x1fu

static void clear(volatile uint32_t *state) {
    for (unsigned i = 0; i < LK_HIDDEN_STATE_WORDS; i++) {
        state[i] = 0;
    }
}

static void expand(volatile uint32_t *state, lk_hidden_permutation *permute, uint32_t *out,
                   const uint32_t *seed, uint16_t index) {
    uint8_t order[RATE_WORDS];
    clear(state);
    lk_order_fill(LK_ORDER_PERMUTATION, order, LK_HIDDEN_SEED_WORDS);
    for (unsigned i = 0; i < LK_HIDDEN_SEED_WORDS; i++) {
        state[order[i]] = seed[order[i]];
    }
    state[LK_HIDDEN_SEED_WORDS] = index | SHAKE_SUFFIX << 16;
    state[RATE_WORDS - 1] = 0x80000000u;
    for (unsigned done = 0; done < LK_HIDDEN_OUTPUT_WORDS; done += RATE_WORDS) {
        permute(state);
        lk_order_fill(LK_ORDER_PERMUTATION, order, RATE_WORDS);
        for (unsigned i = 0; i < RATE_WORDS; i++) {
            out[done + order[i]] = state[order[i]];
        }
    }
    clear(state);
    LK_WIPE(order);
}

/* The first and last lanes of the permutation of zeros. */
bool lk_keccak_device_works(void) {
    uint32_t stand_in[LK_HIDDEN_STATE_WORDS];
    volatile uint32_t *state = lk_keccak_device_state(stand_in);
    clear(state);
    lk_keccak_device_permute(state);
    return state[0] == 0x40e1dde7u && state[1] == 0xf1258f79u && state[48] == 0x5ceca249u &&
           state[49] == 0xeaf1ff7bu;
}

void lk_shake256_on_device(uint32_t out[LK_HIDDEN_OUTPUT_WORDS],
                           const uint32_t seed[LK_HIDDEN_SEED_WORDS], uint16_t index) {
    uint32_t stand_in[LK_HIDDEN_STATE_WORDS];
    expand(lk_keccak_device_state(stand_in), lk_keccak_device_permute, out, seed, index);
}

void lk_shake256_shuffled(uint32_t out[LK_HIDDEN_OUTPUT_WORDS],
                          const uint32_t seed[LK_HIDDEN_SEED_WORDS], uint16_t index) {
    uint32_t state[LK_HIDDEN_STATE_WORDS];
    expand(state, lk_keccak_permute_shuffled, out, seed, index);
}
