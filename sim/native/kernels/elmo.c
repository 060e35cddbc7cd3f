/* ELMO's formula, with each sum over bits looked up by bytes and nibbles. */
#include "kernels/rows.h"

INLINE double price_bits(const ll_elmo_prices *prices, int which, uint32_t word) {
    const double (*bytes)[256] = prices->bytes[which];
    double price = (bytes[0][word & 255] + bytes[1][word >> 8 & 255]) +
                   (bytes[2][word >> 16 & 255] + bytes[3][word >> 24]);
    if (LIKELY(!(prices->has_pairs >> which & 1)))
        return price;
    const double (*nibbles)[256] = prices->nibbles[which];
#pragma GCC unroll 6
    for (int low = 0; low < 6; low++) {
        double part = 0;
#pragma GCC unroll 6
        for (int high = (low | 1) + 1; high < 8; high++)
            part += (*nibbles++)[(word >> 4 * low & 15) << 4 | (word >> 4 * high & 15)];
        price += part;
    }
    return price;
}

INLINE double price_neighbour(const double terms[5], const uint8_t weights[4]) {
    return terms[4] + (terms[0] * weights[0] + terms[1] * weights[1]) +
           (terms[2] * weights[2] + terms[3] * weights[3]);
}

/* Gives out the pending step of each trace that goes on: a row for each different step.
 * Without `states` they all end here. */
static void settle(const ll_elmo *elmo, const uint8_t *states, uint32_t next, ll_samples *samples) {
    uint32_t width = samples->width;
    for (uint32_t first = 0; first < width;) {
        uint32_t node = elmo->traces[first].node, index = elmo->traces[first].index;
        if (!node || (states && states[first] == LL_ABSENT)) {
            first++;
            continue;
        }
        size_t row = add_row(samples, node, index);
        uint8_t *restrict present = samples->present + row;
        double *restrict values = samples->values + row;
        uint32_t settled = 0;
        for (uint32_t lane = 0; lane < width; lane++) {
            ll_elmo_trace *trace = &elmo->traces[lane];
            uint8_t state = states ? states[lane] : LL_EXECUTED;
            bool is_due = state != LL_ABSENT && trace->node == node && trace->index == index;
            present[lane] = is_due;
            values[lane] = 0;
            if (!is_due)
                continue;
            const ll_elmo_prices *prices = &elmo->prices[trace->class_of_step];
            const double *terms = prices->next[state == LL_SKIPPED ? LL_ELMO_UNPRICED : next];
            values[lane] = trace->value + price_neighbour(terms, trace->weights);
            trace->node = 0;
            settled++;
        }
        if (settled == width)
            return;
    }
}

INLINE uint32_t class_of(uint32_t kind) {
    return kind == LL_ELMO_LOOSE_STORE   ? LL_ELMO_STORE
           : kind == LL_ELMO_BYTE_LOAD   ? LL_ELMO_LOAD
           : kind == LL_ELMO_SIGNED_LOAD ? LL_ELMO_UNPRICED
                                         : kind;
}

INLINE int drive(uint32_t *bus, uint32_t word) {
    int flips = __builtin_popcount(*bus ^ word);
    *bus = word;
    return flips;
}

/* `words` is this trace's cell in the step's first row. */
INLINE void take_step(const ll_elmo *elmo, ll_elmo_trace *trace, uint32_t kind, uint32_t constant,
                      const uint32_t *words, size_t width) {
    uint32_t a = words[0], b = words[width] | constant, class = class_of(kind);
    int flips = 0;
    if (kind == LL_ELMO_LOOSE_STORE && words[2 * width] & 2)
        a = a >> 16 | words[3 * width] << 16;
    if (class == LL_ELMO_STORE)
        flips = drive(&trace->write_bus, b);
    else if (kind == LL_ELMO_BYTE_LOAD && !(words[2 * width] & 1))
        flips = drive(&trace->read_bus, words[3 * width] >> 8 * (words[2 * width] & 2) & 0xffff);
    else if (class == LL_ELMO_LOAD || kind == LL_ELMO_SIGNED_LOAD)
        flips = drive(&trace->read_bus, b);

    const ll_elmo_prices *prices = &elmo->prices[class];
    double value = prices->constant + prices->bus * flips;
    if (class == LL_ELMO_UNPRICED) {
        a = b = 0;
    } else {
        uint32_t seen[4] = {a, b, a ^ trace->a, b ^ trace->b};
#pragma GCC unroll 4
        for (int which = 0; which < 4; which++) {
            trace->weights[which] = (uint8_t)__builtin_popcount(seen[which]);
            value += price_bits(prices, which, seen[which]);
        }
        value += price_neighbour(prices->previous[trace->class_of_step], trace->weights);
    }
    trace->value = value;
    trace->a = a;
    trace->b = b;
    trace->class_of_step = (uint8_t)class;
}

void ll_elmo_price(const ll_elmo *elmo, ll_events *events, ll_samples *samples) {
    size_t width = samples->width;
    for (; events->next_event < events->event_count; events->next_event++) {
        uint32_t node = events->nodes[events->next_event], rows = rows_of(events->table, node);
        if (!rows)
            continue;
        ll_elmo_recipe recipe = elmo->recipes[(events->table[node].site - elmo->code_start) / 2];
        if (samples->count + width + recipe.steps > samples->capacity)
            return;
        const uint8_t *states = events->states + events->next_event * width;
        const uint32_t *words = events->words + events->next_row * width;
        for (uint32_t step = 0; step < recipe.steps; step++, words += 2 * width) {
            settle(elmo, states, class_of(recipe.kind), samples);
            for (size_t lane = 0; lane < width; lane++) {
                if (states[lane] == LL_ABSENT)
                    continue;
                ll_elmo_trace *trace = &elmo->traces[lane];
                uint32_t kind = states[lane] == LL_SKIPPED ? LL_ELMO_UNPRICED : recipe.kind;
                take_step(elmo, trace, kind, recipe.constant, words + lane, width);
                trace->node = node;
                trace->index = step;
            }
        }
        events->next_row += rows;
    }
}

void ll_elmo_finish(const ll_elmo *elmo, ll_samples *samples) {
    settle(elmo, NULL, LL_ELMO_UNPRICED, samples);
    memset(elmo->traces, 0, samples->width * sizeof *elmo->traces);
}
