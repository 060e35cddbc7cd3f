/* The C twins of the two-share gadgets. They are sound if only values leak. */
#include "masking/pair.h"

#include "common/ct.h"

typedef struct {
    uint32_t first, second;
} pair;

LK_INLINE uint32_t take(uint32_t *random) {
    uint32_t word = *random;
    *(volatile uint32_t *)random = 0;
    return word;
}

LK_INLINE uint32_t and_share(uint32_t a, uint32_t own, uint32_t other, uint32_t random) {
    uint32_t cross = lk_barrier(a & lk_barrier(other ^ random)) ^ lk_barrier(~a & random);
    return lk_barrier(cross) ^ (a & own);
}

LK_INLINE pair and_pair(pair a, pair b, uint32_t *random) {
    uint32_t mask = take(random);
    return (pair){and_share(a.first, b.first, b.second, mask),
                  and_share(a.second, b.second, b.first, mask)};
}

LK_INLINE pair xor_pair(pair a, pair b) {
    return (pair){a.first ^ b.first, a.second ^ b.second};
}

LK_INLINE pair shift_pair(pair x, unsigned distance) {
    return (pair){x.first << distance, x.second << distance};
}

LK_INLINE pair load(const uint32_t x[2]) {
    return (pair){x[0], x[1]};
}

LK_INLINE void store(uint32_t out[2], pair x) {
    out[0] = x.first;
    out[1] = x.second;
}

void lk_pair_refresh_c(uint32_t x[2], uint32_t random[1]) {
    uint32_t mask = take(random);
    x[0] ^= mask;
    x[1] ^= mask;
}

void lk_pair_and_c(uint32_t out[2], const uint32_t a[2], const uint32_t b[2], uint32_t random[1]) {
    store(out, and_pair(load(a), load(b), random));
}

void lk_pair_add_c(uint32_t out[2], const uint32_t a[2], const uint32_t b[2],
                   uint32_t random[LK_PAIR_ADD_RANDOM_WORDS]) {
    const pair sum = xor_pair(load(a), load(b));
    pair propagate = sum, generate = and_pair(load(a), load(b), random++);
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        generate =
            xor_pair(generate, and_pair(propagate, shift_pair(generate, distance), random++));
        if (distance < 16) {
            propagate = and_pair(propagate, shift_pair(propagate, distance), random++);
        }
    }
    store(out, xor_pair(sum, shift_pair(generate, 1)));
}

void lk_pair_a2b_c(uint32_t out[2], const uint32_t in[2], uint32_t constant,
                   uint32_t random[LK_PAIR_ADD_RANDOM_WORDS]) {
    uint32_t first[2] = {in[0] + constant, 0}, second[2] = {0, in[1]};
    lk_pair_add_c(out, first, second, random);
    LK_WIPE(first);
    LK_WIPE(second);
}
