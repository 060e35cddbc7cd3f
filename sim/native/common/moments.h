/* Exact sums per sample and class. Threads have their own copy of the first samples, where short
 * routines would have them collide all the time, and share the rest, where copies would not fit. */
#ifndef LL_MOMENTS_H
#define LL_MOMENTS_H
#include "common/table.h"

enum { PRIVATE_NODES = 1 << 18, PRIVATE_SAMPLES = 1 << 20 };
enum { STRIPE_COUNT = 1024, NODES_PER_STRIPE = 2048 };

typedef uint64_t cell[2];

struct ll_moments {
    uint32_t (*visits)[2];
    cell *cells;
    size_t visits_bytes, cells_bytes;
    pthread_mutex_t stripes[STRIPE_COUNT];
};

struct ll_tally {
    ll_moments *shared;
    pthread_mutex_t *held;
    uint32_t (*visits)[2];
    cell *cells;
    uint32_t node_end, sample_end;
};

INLINE uint64_t pack_sums(uint64_t sum, uint64_t squares) {
    return sum | squares << LL_SUM_BITS;
}

INLINE void tally_hold(ll_tally *tally, pthread_mutex_t *stripe) {
    if (LIKELY(tally->held == stripe))
        return;
    if (tally->held)
        pthread_mutex_unlock(tally->held);
    if (stripe)
        pthread_mutex_lock(stripe);
    tally->held = stripe;
}

/* Counts visits of a node and gives its cells, which are this thread's until its next call. */
INLINE cell *tally_visit(ll_tally *tally, const ll_table *table, uint32_t node, uint32_t even,
                         uint32_t odd) {
    uint32_t first = table->nodes[node].first_sample, end = table->nodes[node + 1].first_sample;
    uint32_t *visits;
    cell *cells;
    if (node < PRIVATE_NODES && end <= PRIVATE_SAMPLES) {
        tally_hold(tally, NULL);
        if (UNLIKELY(node >= tally->node_end)) {
            tally->node_end = node + 1;
            tally->sample_end = end;
        }
        visits = tally->visits[node];
        cells = tally->cells;
    } else {
        tally_hold(tally, &tally->shared->stripes[node / NODES_PER_STRIPE % STRIPE_COUNT]);
        visits = tally->shared->visits[node];
        cells = tally->shared->cells;
    }
    visits[0] += even;
    visits[1] += odd;
    return cells + first;
}

INLINE void log_drain(ll_log *log) {
    if (log->event_count)
        log->drain();
    log->event_count = log->row_count = 0;
}

/* Adds an event, and gives the places for its states and words. */
INLINE uint32_t *log_event(ll_log *log, uint32_t node, uint32_t rows, uint8_t **states) {
    if (UNLIKELY(log->event_count == log->capacity || log->row_count + rows > log->capacity))
        log_drain(log);
    uint32_t *words = log->words + (size_t)log->row_count * log->width;
    *states = log->states + (size_t)log->event_count * log->width;
    log->nodes[log->event_count++] = node;
    log->row_count += rows;
    return words;
}

#endif
