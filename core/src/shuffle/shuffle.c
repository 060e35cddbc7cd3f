#include "shuffle/shuffle.h"

#include "common/ct.h"
#include "common/random.h"
#include "shuffle/plans.h"

void lk_shuffle_follow_c(uint8_t *order, const lk_shuffle_batch *batches, uint32_t *words,
                         uint32_t group) {
    uint32_t i = 0;
    for (const lk_shuffle_batch *batch = batches; batch->draws != 0; batch++) {
        uint32_t word = *words;
        *(volatile uint32_t *)words++ = batch->product;
        while (word * batch->product < batch->threshold) {
            word = lk_random_word();
        }
        for (uint32_t end = i + batch->draws; i < end; i++) {
            uint32_t placed = i & (group - 1);
            uint64_t scaled = (uint64_t)word * (placed + 1);
            uint32_t j = i - placed + (uint32_t)(scaled >> 32);
            word = (uint32_t)scaled;
            order[i] = 0; /* j may be i */
            order[i] = order[j];
            order[j] = (uint8_t)i;
        }
    }
}

static void follow_plan(uint8_t *order, unsigned group) {
    const lk_shuffle_plan *plan = &lk_shuffle_plans[__builtin_ctz(group) - 1];
    uint32_t words[LK_SHUFFLE_MAX_WORDS];
    lk_random_words(words, plan->words);
    LK_KERNEL(lk_shuffle_follow)(order, plan->batches, words, group);
}

static LK_NOINLINE void order_second_half(uint8_t *half, unsigned group) {
    follow_plan(half, group);
    for (unsigned i = 0; i < 128; i++) {
        half[i] += 128;
    }
}

void lk_shuffle_order(uint8_t *order, unsigned count, unsigned group) {
    if (count == 256 && group < 256) {
        order_second_half(order + 128, group);
    }
    follow_plan(order, group);
}

uint32_t lk_shuffle_draw(uint32_t bound) {
    uint32_t threshold = (0u - bound) % bound;
    uint64_t scaled;
    do {
        scaled = (uint64_t)lk_random_word() * bound;
    } while ((uint32_t)scaled < threshold);
    return (uint32_t)(scaled >> 32);
}
