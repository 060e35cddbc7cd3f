/* Keccak-f[1600] (FIPS 202, section 3) with each step's parts in a random order. An order decides
 * addresses and shift counts, and no branch. Word 2i + h is half h of lane i = x + 5y. */
#include "common/ct.h"
#include "common/random.h"
#include "mldsa_masked/hidden_shake.h"
#include "shuffle/plans.h"

#define LANES LK_KECCAK_LANES
#define ROW_WORDS 10
#define ROUNDS 24

/* clang-format off */
/* Algorithm 2. */
static const uint8_t rho[LANES] = {
     0,  1, 62, 28, 27,
    36, 44,  6, 55, 20,
     3, 10, 43, 25, 39,
    41, 45, 15, 21,  8,
    18,  2, 61, 56, 14,
};
/* clang-format on */

/* lk_order_fill() spends a word on each entry of so short an order. These take several from one. */
#define BATCH(draws, product) {(draws), (product), (uint32_t)((1ull << 32) % (product))}
#define FACTORIAL_10 3628800
#define MOST_BATCHES 4
static const lk_shuffle_batch batches_of_5[] = {BATCH(5, 120), {0, 0, 0}};
static const lk_shuffle_batch batches_of_10[] = {BATCH(10, FACTORIAL_10), {0, 0, 0}};
static const lk_shuffle_batch batches_of_25[] = {BATCH(10, FACTORIAL_10),
                                                 BATCH(6, 11 * 12 * 13 * 14 * 15 * 16),
                                                 BATCH(5, 17 * 18 * 19 * 20 * 21),
                                                 BATCH(4, 22 * 23 * 24 * 25),
                                                 {0, 0, 0}};
static const lk_shuffle_plan of_5 = {batches_of_5, 1}, of_10 = {batches_of_10, 1},
                             of_25 = {batches_of_25, MOST_BATCHES};

typedef struct {
    uint32_t parity[ROW_WORDS];
    uint32_t effect[ROW_WORDS]; /* what theta adds to each column */
    uint32_t moved[2 * LANES];
    uint8_t order[LANES];
} scratch;

/* For n below 64. Some builds would divide, in a time that tells n. */
LK_INLINE unsigned fifth(unsigned n) {
    return n * 13 >> 6;
}

LK_INLINE unsigned mod5(unsigned n) {
    return n - 5 * fifth(n);
}

static void draw_order(scratch *s, const lk_shuffle_plan *plan) {
    uint32_t words[MOST_BATCHES];
    lk_random_words(words, plan->words);
    LK_KERNEL(lk_shuffle_follow)(s->order, plan->batches, words, 128); /* all in one group */
}

static void theta_effect(scratch *s, const volatile uint32_t *state) {
    draw_order(s, &of_10);
    for (unsigned step = 0; step < ROW_WORDS; step++) {
        const volatile uint32_t *column = state + s->order[step];
        s->parity[s->order[step]] = column[0] ^ column[10] ^ column[20] ^ column[30] ^ column[40];
    }
    draw_order(s, &of_5);
    for (unsigned step = 0; step < 5; step++) {
        const unsigned x = s->order[step];
        const uint32_t *left = s->parity + 2 * mod5(x + 4), *right = s->parity + 2 * mod5(x + 1);
        s->effect[2 * x] = left[0] ^ (right[0] << 1 | right[1] >> 31);
        s->effect[2 * x + 1] = left[1] ^ (right[1] << 1 | right[0] >> 31);
    }
}

static void theta_rho_pi(scratch *s, const volatile uint32_t *state) {
    draw_order(s, &of_25);
    for (unsigned step = 0; step < LANES; step++) {
        const unsigned i = s->order[step], y = fifth(i), x = i - 5 * y;
        const unsigned swap = rho[i] / 32, shift = rho[i] % 32;
        const uint32_t low = state[2 * i + swap] ^ s->effect[2 * x + swap];
        const uint32_t high = state[2 * i + 1 - swap] ^ s->effect[2 * x + 1 - swap];
        uint32_t *to = s->moved + 2 * (y + 5 * mod5(2 * x + 3 * y));
        to[0] = low << shift | high >> 1 >> (31 - shift);
        to[1] = high << shift | low >> 1 >> (31 - shift);
    }
}

/* Every lane takes iota's step, so that lane 0 has no moment of its own. */
static void chi_iota(scratch *s, volatile uint32_t *state, const uint32_t constant[2]) {
    draw_order(s, &of_25);
    for (unsigned step = 0; step < LANES; step++) {
        const unsigned i = s->order[step], row = 5 * fifth(i);
        const uint32_t *next = s->moved + 2 * (row + mod5(i + 1));
        const uint32_t *after = s->moved + 2 * (row + mod5(i + 2));
        const uint32_t first = lk_ct_mask_negative((int32_t)i - 1);
        state[2 * i] = s->moved[2 * i] ^ (~next[0] & after[0]) ^ (first & constant[0]);
        state[2 * i + 1] = s->moved[2 * i + 1] ^ (~next[1] & after[1]) ^ (first & constant[1]);
    }
}

/* Algorithms 5 and 6. Returns the shift register for the next round. */
static uint32_t round_constant(uint32_t constant[2], uint32_t lfsr) {
    constant[0] = constant[1] = 0;
    for (unsigned bit = 0; bit < 64; bit = 2 * bit + 1) {
        constant[bit / 32] |= (lfsr & 1) << bit % 32;
        lfsr = lfsr << 1 ^ (lfsr >> 7) * 0x171;
    }
    return lfsr;
}

void lk_keccak_permute_shuffled(volatile uint32_t *state) {
    scratch s;
    uint32_t constant[2], lfsr = 1;
    for (unsigned round = 0; round < ROUNDS; round++) {
        lfsr = round_constant(constant, lfsr);
        theta_effect(&s, state);
        theta_rho_pi(&s, state);
        chi_iota(&s, state, constant);
    }
    LK_WIPE(s);
}
