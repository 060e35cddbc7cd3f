/* Sets of lanes. Even traces fill the lower half of the lanes in use, and odd ones the upper. */
#ifndef LL_LANES_SELECTIONS_H
#define LL_LANES_SELECTIONS_H
#include "lanes/values.h"

typedef struct {
    value mask; /* always a row: all ones in the lanes that belong, else 0 */
    uint16_t per_class[2], count, first;
} selection;

#define NO_LANES ((selection){0})
#define EACH_LANE(lane, lanes)                                                                     \
    for (size_t lane = (lanes).first, lane##_left = (lanes).count; lane##_left; lane++)            \
        if (row_of((lanes).mask)->words[lane] && lane##_left--)

static selection lanes_of(const value_pool *pool, value mask) {
    const uint32_t *words = row_of(mask)->words;
    size_t half = pool->width / 2, first = 0;
    uint32_t even = 0, odd = 0;
    for (size_t lane = 0; lane < half; lane++) {
        even -= words[lane];
        odd -= words[half + lane];
    }
    while (even + odd && !words[first])
        first++;
    return (selection){
        mask, {(uint16_t)even, (uint16_t)odd}, (uint16_t)(even + odd), (uint16_t)first};
}

static selection some_where(value_pool *pool, selection lanes, value condition) {
    selection chosen = lanes_of(pool, MAP2(lanes.mask, condition, b ? a : 0));
    return chosen.count == lanes.count ? lanes : chosen;
}

/* Those of `lanes` in which the condition is not zero. */
INLINE selection where(value_pool *pool, selection lanes, value condition) {
    if (is_uniform(condition))
        return word_of(condition) ? lanes : NO_LANES;
    return some_where(pool, lanes, condition);
}

static selection without(value_pool *pool, selection lanes, selection part) {
    if (part.count == lanes.count)
        return NO_LANES;
    return part.count ? lanes_of(pool, MAP2(lanes.mask, part.mask, a & ~b)) : lanes;
}

static value blend(value_pool *pool, selection lanes, value inside, value outside) {
    return MAP3(lanes.mask, inside, outside, (a & b) | (~a & c));
}

/* Writes `lanes` of a place that `owners` lanes have a stake in. */
INLINE void assign_lanes(value_pool *pool, value *place, value v, selection lanes,
                         uint32_t owners) {
    if (*place != v)
        assign(pool, place, LIKELY(lanes.count == owners) ? v : blend(pool, lanes, v, *place));
}

static value uniform_if_alike(const value_pool *pool, value v, selection lanes) {
    const uint32_t *words = row_of(v)->words, *mask = row_of(lanes.mask)->words;
    uint32_t word = words[lanes.first];
    for (size_t start = 0; start < pool->width; start += CHUNK) {
        uint32_t differences = 0;
        for (size_t i = 0; i < CHUNK; i++)
            differences |= (words[start + i] ^ word) & mask[start + i];
        if (differences)
            return v;
    }
    return uniform(word);
}

/* The same words in `lanes`, as a uniform value if they allow it. */
INLINE value simplified(const value_pool *pool, value v, selection lanes) {
    return LIKELY(is_uniform(v)) ? v : uniform_if_alike(pool, v, lanes);
}

#endif
