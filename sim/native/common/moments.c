#include "common/moments.h"

ll_moments *ll_moments_new(const ll_table *table) {
    ll_moments *moments = calloc(1, sizeof *moments);
    if (!moments)
        return NULL;
    for (int i = 0; i < STRIPE_COUNT; i++)
        pthread_mutex_init(&moments->stripes[i], NULL);
    moments->visits_bytes = ((size_t)table->max_nodes + 1) * sizeof *moments->visits;
    moments->cells_bytes = ((size_t)table->max_samples + 1) * sizeof *moments->cells;
    moments->visits = reserve(moments->visits_bytes);
    moments->cells = reserve(moments->cells_bytes);
    if (moments->visits && moments->cells)
        return moments;
    ll_moments_free(moments);
    return NULL;
}

void ll_moments_free(ll_moments *moments) {
    unreserve(moments->visits, moments->visits_bytes);
    unreserve(moments->cells, moments->cells_bytes);
    for (int i = 0; i < STRIPE_COUNT; i++)
        pthread_mutex_destroy(&moments->stripes[i]);
    free(moments);
}

uint32_t *ll_moments_visits(ll_moments *moments) {
    return (uint32_t *)moments->visits;
}

uint64_t *ll_moments_cells(ll_moments *moments) {
    return (uint64_t *)moments->cells;
}

/* Finds or adds each node, and gives its number in `table`. */
static int adopt_nodes(ll_table *table, const ll_node *nodes, uint32_t count, uint32_t *numbers) {
    for (uint32_t i = 1; i < count; i++) {
        const ll_node *node = &nodes[i];
        if (node->parent >= i)
            return LL_TABLE_MISMATCH;
        uint32_t samples = node[1].first_sample - node->first_sample;
        numbers[i] = find_node(table, numbers[i - 1], numbers[node->parent], node->site,
                               node->visit, samples);
        if (!numbers[i])
            return LL_TOO_MANY_SAMPLES;
        const ll_node *ours = &table->nodes[numbers[i]];
        if (ours[1].first_sample - ours->first_sample != samples)
            return LL_TABLE_MISMATCH;
    }
    return LL_OK;
}

int ll_moments_add(ll_moments *moments, ll_table *table, const ll_node *nodes, uint32_t count,
                   const uint32_t *visits, const uint64_t *cells) {
    uint32_t *numbers = calloc(count, sizeof *numbers);
    int status = numbers ? adopt_nodes(table, nodes, count, numbers) : LL_NO_MEMORY;
    for (size_t i = 0; status == LL_OK && i < count; i++) {
        cell *ours = moments->cells + table->nodes[numbers[i]].first_sample;
        for (size_t class = 0; class < 2; class++) {
            moments->visits[numbers[i]][class] += visits[2 * i + class];
            for (size_t at = nodes[i].first_sample; at < nodes[i + 1].first_sample; at++)
                ours[at - nodes[i].first_sample][class] += cells[2 * at + class];
        }
    }
    free(numbers);
    return status;
}

ll_tally *ll_tally_new(ll_moments *moments) {
    /* A cache line of its own: it is written at every instruction. */
    _Static_assert(sizeof(ll_tally) <= 128, "a tally must fit its allocation");
    ll_tally *tally = aligned_alloc(128, 128);
    if (!tally)
        return NULL;
    *tally = (ll_tally){.shared = moments};
    tally->visits = reserve(PRIVATE_NODES * sizeof *tally->visits);
    tally->cells = reserve(PRIVATE_SAMPLES * sizeof *tally->cells);
    if (tally->visits && tally->cells)
        return tally;
    ll_tally_free(tally);
    return NULL;
}

void ll_tally_flush(ll_tally *tally) {
    for (int class = 0; class < 2; class++) {
        for (uint32_t i = 0; i < tally->node_end; i++)
            tally->shared->visits[i][class] += tally->visits[i][class];
        for (uint32_t i = 0; i < tally->sample_end; i++)
            tally->shared->cells[i][class] += tally->cells[i][class];
    }
    memset(tally->visits, 0, tally->node_end * sizeof *tally->visits);
    memset(tally->cells, 0, tally->sample_end * sizeof *tally->cells);
    tally->node_end = tally->sample_end = 0;
}

void ll_tally_free(ll_tally *tally) {
    unreserve(tally->visits, PRIVATE_NODES * sizeof *tally->visits);
    unreserve(tally->cells, PRIVATE_SAMPLES * sizeof *tally->cells);
    free(tally);
}
