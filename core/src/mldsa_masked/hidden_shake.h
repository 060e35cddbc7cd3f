/* The SHAKE256 of ExpandMask for leveled signing: unmasked, but hard to read from one trace.
 *
 * Words enter and leave the state in a random order. These draw as common/random.h describes.
 * Claim: hiding. */
#ifndef LK_MLDSA_MASKED_HIDDEN_SHAKE_H
#define LK_MLDSA_MASKED_HIDDEN_SHAKE_H

#include <stdbool.h>

#include "keccak/sha3.h"

#define LK_HIDDEN_STATE_WORDS (2 * LK_KECCAK_LANES)
#define LK_HIDDEN_SEED_WORDS 16
/* Five blocks hold a polynomial of y. */
#define LK_HIDDEN_OUTPUT_WORDS (5 * LK_SHAKE256_RATE / 4)

/* Keccak-f[1600] on plain lanes, low half first. */
typedef void lk_hidden_permutation(volatile uint32_t *state);

/* Each step's columns or lanes in a fresh order. Randomness: about 10 words a round. */
lk_hidden_permutation lk_keccak_permute_shuffled;

/* The coprocessor, whose state is its registers. On a host it is software, and the state is
 * `stand_in`, LK_HIDDEN_STATE_WORDS words. */
volatile uint32_t *lk_keccak_device_state(uint32_t *stand_in);
lk_hidden_permutation lk_keccak_device_permute;

/* One signature at a time: another would replace the state, and make the first one's y public.
 * Claiming returns false if the coprocessor is taken. */
bool lk_keccak_device_claim(void);
void lk_keccak_device_release(void);

/* Whether the coprocessor gives a known answer. Without one that does, y would be predictable. */
bool lk_keccak_device_works(void);

/* The start of SHAKE256(seed, then `index` in two bytes). The state ends as zeros. */
typedef void lk_hidden_shake(uint32_t out[LK_HIDDEN_OUTPUT_WORDS],
                             const uint32_t seed[LK_HIDDEN_SEED_WORDS], uint16_t index);
lk_hidden_shake lk_shake256_on_device, lk_shake256_shuffled;

#endif
