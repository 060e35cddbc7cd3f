/* Unbiased random orders and bounded draws.
 *
 * Every function returns LK_OK or the random source's failure; after a failure its output must
 * not be used. The time taken depends on rejected generator words, never on the result. */
#ifndef LK_SHUFFLE_H
#define LK_SHUFFLE_H

#include <stdint.h>

/* Fill order[0..count) with 0..count-1, each aligned run of `group` entries in an independent,
 * uniformly random order (Fisher-Yates). group == count shuffles everything.
 * Bounds:     count is 128 or 256; group is a power of two from 2 to count.
 * Randomness: one word serves several draws: about 26 words for an order of 128, whose entropy
 *             is 22.4 words. */
int lk_shuffle_order(uint8_t *order, unsigned count, unsigned group);

/* Draw *value uniformly from [0, bound), for bound >= 1.
 * Randomness: one word, and another with probability (2^32 mod bound) / 2^32. */
int lk_shuffle_draw(uint32_t *value, uint32_t bound);

#endif
