/* How an order's draws share generator words.
 *
 * Multiplying a word by a bound leaves a draw in the high half and the rest of the word in the low
 * half, ready for the next bound. The draws of a batch are then the mixed-radix digits of the high
 * half of word * product. That is uniform if words whose low half is below 2^32 mod product are
 * rejected (batched dice rolls, after Brackett-Rozinsky and Lemire). */
#ifndef LK_SHUFFLE_PLANS_H
#define LK_SHUFFLE_PLANS_H

#define LK_SHUFFLE_MAX_DRAWS 16
#define LK_SHUFFLE_MAX_WORDS 60

#ifndef __ASSEMBLER__

#include <stdint.h>

typedef struct {
    uint32_t draws;     /* 0 ends a plan */
    uint32_t product;   /* of their bounds */
    uint32_t threshold; /* 2^32 mod product */
} lk_shuffle_batch;

typedef struct {
    const lk_shuffle_batch *batches;
    uint32_t words;
} lk_shuffle_plan;

/* Plan i orders max(128, group) entries in groups of 2 << i. */
extern const lk_shuffle_plan lk_shuffle_plans[8];

/* Inside-out Fisher-Yates. Takes one of `words` for each batch and erases it. */
void lk_shuffle_follow_c(uint8_t *order, const lk_shuffle_batch *batches, uint32_t *words,
                         uint32_t group);
void lk_shuffle_follow_m4(uint8_t *order, const lk_shuffle_batch *batches, uint32_t *words,
                          uint32_t group);

#endif
#endif
