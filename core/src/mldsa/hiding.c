#include "mldsa/hiding.h"

#include <string.h>

#include "common/ct.h"
#include "common/protection.h"
#include "shuffle/order.h"

/* The fields of LK_MLDSA_SHUFFLED(). */

static lk_order_kind kind_of(const lk_mldsa_hiding *hiding) {
    return hiding->protection >> 8 & 15;
}

static uint32_t dependence_of(const lk_mldsa_hiding *hiding) {
    return hiding->protection >> 12 & 15;
}

static uint32_t dimensions_of(const lk_mldsa_hiding *hiding) {
    return hiding->protection >> 16 & 15;
}

static bool is_valid(const lk_mldsa_hiding *hiding) {
    if (!lk_mldsa_is_shuffled(hiding)) {
        return lk_mldsa_is_stepwise(hiding) || lk_ntt_protection_valid(hiding->protection);
    }
    return lk_order_kind_valid(kind_of(hiding)) && dependence_of(hiding) >= LK_MLDSA_DEPENDENT &&
           dependence_of(hiding) <= LK_MLDSA_INDEPENDENT &&
           (dimensions_of(hiding) == 1 || dimensions_of(hiding) == 3) &&
           hiding->protection < 2 * LK_MLDSA_VERTICAL;
}

static bool draws(const lk_mldsa_hiding *hiding) {
    return hiding->protection != LK_NTT_PLAIN && hiding->protection != LK_MLDSA_UNSHUFFLED;
}

lk_status lk_mldsa_hiding_begin(lk_mldsa_hiding *hiding, const lk_mldsa_params *params,
                                lk_mldsa_protection protection) {
    *hiding = (lk_mldsa_hiding){.protection = protection, .params = params};
    if (!is_valid(hiding)) {
        return LK_ERROR_ARGUMENT;
    }
    return draws(hiding) ? lk_random_begin(&hiding->watch) : LK_OK;
}

bool lk_mldsa_hiding_failed(const lk_mldsa_hiding *hiding) {
    return draws(hiding) && lk_random_check(&hiding->watch) != LK_OK;
}

/* `kept` holds a matrix_orders and then a group_orders for each group. In one dimension, the
 * arrays at their ends have no entries and one. */

typedef struct {
    uint8_t coefficients[LK_MLDSA_N];
    uint8_t butterflies[LK_MLDSA_BUTTERFLIES];
} row_orders;

typedef struct {
    uint8_t rows[LK_MLDSA_MAX_K][LK_MLDSA_MAX_K]; /* by their number, less 1 */
    row_orders of_row[];
} group_orders;

typedef struct {
    uint8_t key[LK_MLDSA_KEY_BYTES];
    uint8_t columns[LK_MLDSA_MAX_K][LK_MLDSA_MAX_K]; /* by row */
    uint8_t entries[][LK_MLDSA_N];                   /* column 0 takes the order of its row */
} matrix_orders;

static unsigned distinct_rows(const lk_mldsa_hiding *hiding) {
    return dimensions_of(hiding) == 3 ? hiding->params->k : 1;
}

static unsigned distinct_entries(const lk_mldsa_hiding *hiding) {
    return dimensions_of(hiding) == 3 ? hiding->params->k * (hiding->params->l - 1u) : 0;
}

static size_t group_bytes(const lk_mldsa_hiding *hiding) {
    return sizeof(group_orders) + distinct_rows(hiding) * sizeof(row_orders);
}

static size_t matrix_bytes(const lk_mldsa_hiding *hiding) {
    return sizeof(matrix_orders) + distinct_entries(hiding) * LK_MLDSA_N;
}

static matrix_orders *of_matrix(const lk_mldsa_hiding *hiding) {
    return (matrix_orders *)hiding->kept;
}

/* Vertical shuffling keeps the group secret, so it decides no branch. */
static group_orders *of_group(const lk_mldsa_hiding *hiding, unsigned group) {
    return (group_orders *)(hiding->kept + matrix_bytes(hiding) + group * hiding->group_stride);
}

static unsigned distinct_groups(const lk_mldsa_hiding *hiding, unsigned groups) {
    if (!lk_mldsa_is_shuffled(hiding) || dependence_of(hiding) == LK_MLDSA_INDEPENDENT) {
        return 0;
    }
    return dependence_of(hiding) == LK_MLDSA_GROUP_DEPENDENT ? groups : 1;
}

size_t lk_mldsa_kept_bytes(const lk_mldsa_hiding *hiding, unsigned groups) {
    groups = distinct_groups(hiding, groups);
    return groups == 0 ? 0 : matrix_bytes(hiding) + groups * group_bytes(hiding);
}

static void draw_group(const lk_mldsa_hiding *hiding, group_orders *orders) {
    const lk_order_kind kind = kind_of(hiding);
    const unsigned k = hiding->params->k, l = hiding->params->l;
    for (unsigned count = 1; count <= k; count++) {
        if (count == k || count == l || count == k - l) {
            lk_order_fill(kind, orders->rows[count - 1], count);
        }
    }
    for (unsigned row = 0; row < distinct_rows(hiding); row++) {
        lk_order_fill(kind, orders->of_row[row].coefficients, LK_MLDSA_N);
        lk_order_fill(kind, orders->of_row[row].butterflies, LK_MLDSA_BUTTERFLIES);
    }
}

static void draw_matrix(const lk_mldsa_hiding *hiding, matrix_orders *orders) {
    const lk_order_kind kind = kind_of(hiding);
    lk_order_fill(kind, orders->key, LK_MLDSA_KEY_BYTES);
    for (unsigned row = 0; row < distinct_rows(hiding); row++) {
        lk_order_fill(kind, orders->columns[row], hiding->params->l);
    }
    for (unsigned entry = 0; entry < distinct_entries(hiding); entry++) {
        lk_order_fill(kind, orders->entries[entry], LK_MLDSA_N);
    }
}

void lk_mldsa_keep_orders(lk_mldsa_hiding *hiding, unsigned groups, uint8_t *memory) {
    groups = distinct_groups(hiding, groups);
    if (groups == 0) {
        return;
    }
    hiding->kept = memory;
    hiding->group_stride = groups > 1 ? group_bytes(hiding) : 0;
    draw_matrix(hiding, of_matrix(hiding));
    for (unsigned group = 0; group < groups; group++) {
        draw_group(hiding, of_group(hiding, group));
    }
}

static bool shares_orders(const lk_mldsa_span *span) {
    return span->hiding->kept != NULL && span->group != LK_MLDSA_NO_GROUP;
}

static const uint8_t *fresh(const lk_mldsa_hiding *hiding, uint8_t *order, unsigned count) {
    lk_order_fill(kind_of(hiding), order, count);
    return order;
}

/* `row` counts from the start of the vector, and is 0 in one dimension. */
static void choose_orders(lk_mldsa_walk *walk, unsigned row) {
    const lk_mldsa_hiding *hiding = walk->span->hiding;
    if (walk->shape == LK_MLDSA_ROWS) {
        return;
    }
    if (shares_orders(walk->span)) {
        const row_orders *orders = &of_group(hiding, walk->span->group)->of_row[row];
        walk->order = walk->shape == LK_MLDSA_LAYER ? orders->butterflies : orders->coefficients;
        walk->columns = of_matrix(hiding)->columns[row];
        return;
    }
    if (walk->shape == LK_MLDSA_MATRIX) {
        walk->columns = fresh(hiding, walk->fresh.columns, hiding->params->l);
    }
    if (walk->shape != LK_MLDSA_MATRIX || dimensions_of(hiding) == 1) {
        unsigned count = walk->shape == LK_MLDSA_LAYER ? LK_MLDSA_BUTTERFLIES : LK_MLDSA_N;
        walk->order = fresh(hiding, walk->fresh.order, count);
    }
}

void lk_mldsa_walk_begin(lk_mldsa_walk *walk, const lk_mldsa_span *span, lk_mldsa_shape shape) {
    static const uint8_t in_sequence[LK_MLDSA_MAX_K] = {0, 1, 2, 3, 4, 5, 6, 7};
    const lk_mldsa_hiding *hiding = span->hiding;
    walk->span = span;
    walk->shape = shape;
    walk->step = 0;
    walk->order = NULL;
    walk->rows = walk->columns = in_sequence;
    if (!lk_mldsa_is_shuffled(hiding)) {
        return;
    }
    walk->rows = shares_orders(span) ? of_group(hiding, span->group)->rows[span->count - 1]
                                     : fresh(hiding, walk->fresh.rows, span->count);
    if (dimensions_of(hiding) == 1) {
        choose_orders(walk, 0);
    }
}

bool lk_mldsa_walk_next(lk_mldsa_walk *walk) {
    const lk_mldsa_span *span = walk->span;
    const bool shuffled = lk_mldsa_is_shuffled(span->hiding);
    if (walk->step < span->count) {
        walk->row = walk->rows[walk->step++];
        if (shuffled && dimensions_of(span->hiding) == 3) {
            choose_orders(walk, span->first + walk->row);
        }
        if (!lk_mldsa_hiding_failed(span->hiding)) {
            return true;
        }
    }
    if (shuffled && !shares_orders(span)) {
        LK_WIPE(walk->fresh);
    }
    return false;
}

bool lk_mldsa_walk_column(lk_mldsa_walk *walk, unsigned column) {
    const lk_mldsa_hiding *hiding = walk->span->hiding;
    if (!lk_mldsa_is_shuffled(hiding) || dimensions_of(hiding) == 1) {
        return true;
    }
    if (!shares_orders(walk->span)) {
        walk->order = fresh(hiding, walk->fresh.order, LK_MLDSA_N);
        return !lk_mldsa_hiding_failed(hiding);
    }
    /* The column is shuffled too, so it decides no branch. */
    unsigned row = walk->span->first + walk->row;
    size_t of_row =
        (size_t)(of_group(hiding, LK_MLDSA_GROUP_S1)->of_row[row].coefficients - hiding->kept);
    size_t of_entry = sizeof(matrix_orders) + ((column - 1) * hiding->params->k + row) * LK_MLDSA_N;
    walk->order = hiding->kept +
                  lk_ct_select(lk_ct_mask_nonzero(column), (uint32_t)of_entry, (uint32_t)of_row);
    return true;
}

void lk_mldsa_copy_key(const lk_mldsa_hiding *hiding, uint8_t to[LK_MLDSA_KEY_BYTES],
                       const uint8_t from[LK_MLDSA_KEY_BYTES]) {
    if (!lk_mldsa_is_shuffled(hiding)) {
        memcpy(to, from, LK_MLDSA_KEY_BYTES);
        return;
    }
    uint8_t own[LK_MLDSA_KEY_BYTES];
    const uint8_t *order =
        hiding->kept != NULL ? of_matrix(hiding)->key : fresh(hiding, own, sizeof own);
    if (!lk_mldsa_hiding_failed(hiding)) {
        for (unsigned step = 0; step < LK_MLDSA_KEY_BYTES; step++) {
            to[order[step]] = from[order[step]];
        }
    }
    LK_WIPE(own);
}
