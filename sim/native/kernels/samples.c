/* Hamming weights as samples, and Gaussian noise on any. */
#include "kernels/rows.h"

VECTORISED static void weigh(ll_events *events, double scale, ll_samples *samples) {
    size_t width = samples->width;
    for (; events->next_event < events->event_count; events->next_event++) {
        uint32_t node = events->nodes[events->next_event], rows = rows_of(events->table, node);
        if (samples->count + rows > samples->capacity)
            return;
        const uint8_t *restrict states = events->states + events->next_event * width;
        for (uint32_t index = 0; index < rows; index++) {
            const uint32_t *restrict words = events->words + events->next_row++ * width;
            size_t row = add_row(samples, node, index);
            uint8_t *restrict present = samples->present + row;
            double *restrict values = samples->values + row;
            for (size_t lane = 0; lane < width; lane++)
                present[lane] = states[lane] != LL_ABSENT;
            for (size_t lane = 0; lane < width; lane++)
                values[lane] = scale * weight(words[lane]);
        }
    }
}

void ll_weigh(ll_events *events, double scale, ll_samples *samples) {
    weigh(events, scale, samples);
}

void ll_add_noise(ll_samples *samples, const ll_node *table, uint64_t key,
                  const double *quantiles) {
    size_t width = samples->width;
    for (uint32_t row = 0; row < samples->count; row++) {
        uint64_t own_key = sample_key(table, samples->nodes[row], samples->indices[row], key);
        const uint8_t *present = samples->present + row * width;
        double *values = samples->values + row * width;
        for (uint32_t lane = 0; lane < width; lane++) {
            if (!present[lane])
                continue;
            uint64_t bits = random_bits(own_key, samples->first_trace + lane);
            values[lane] +=
                (quantiles[bits % LL_QUANTILES] + quantiles[(bits >> 16) % LL_QUANTILES]) +
                (quantiles[(bits >> 32) % LL_QUANTILES] + quantiles[(bits >> 48) % LL_QUANTILES]);
        }
    }
}
