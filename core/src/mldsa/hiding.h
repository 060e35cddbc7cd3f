/* The protection of one key generation or signature, and the orders that it gives each function.
 *
 * A function walks over some polynomials of a vector:
 *
 *     lk_mldsa_walk walk;
 *     for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
 *         use(vector + walk.row, walk.order);
 *     }
 *
 * Once the random source has failed, every walk is empty, so that no secret is handled under a
 * predictable order. Ask lk_mldsa_hiding_failed() before a result is used. */
#ifndef LK_MLDSA_HIDING_H
#define LK_MLDSA_HIDING_H

#include "common/random.h"
#include "mldsa/ntt.h"
#include "mldsa/params.h"

/* The functions that share orders under LK_MLDSA_GROUP_DEPENDENT (Lee et al., section IV-A3). */
typedef enum {
    LK_MLDSA_GROUP_S1,    /* s1, K, and what comes from them alone: A s1, y, w and z */
    LK_MLDSA_GROUP_S2,    /* s2 alone */
    LK_MLDSA_GROUP_T0,    /* t0 and c t0 */
    LK_MLDSA_GROUP_MIXED, /* where s2 meets the first group: t, and w0 - c s2 */
    LK_MLDSA_GROUP_HINTS, /* signing only */
    LK_MLDSA_GROUPS,
    LK_MLDSA_NO_GROUP = LK_MLDSA_GROUPS, /* never shares an order */
} lk_mldsa_group;

/* May be copied. */
typedef struct {
    lk_mldsa_protection protection;
    lk_random_watch watch;
    const lk_mldsa_params *params;
    uint8_t *kept;       /* the orders that functions share, or NULL */
    size_t group_stride; /* in `kept`; 0 if all groups share */
    bool fresh_layers;   /* set it for LK_NTT_FULL_SHUFFLED transforms in a shuffled operation */
} lk_mldsa_hiding;

/* LK_ERROR_ARGUMENT for an unknown protection. One that draws nothing needs no random source. */
LK_MUST_CHECK lk_status lk_mldsa_hiding_begin(lk_mldsa_hiding *hiding,
                                              const lk_mldsa_params *params,
                                              lk_mldsa_protection protection);

/* A dependent protection needs so many bytes for the first `groups` groups; the others need 0. */
size_t lk_mldsa_kept_bytes(const lk_mldsa_hiding *hiding, unsigned groups);

/* Draws every shared order at once, so that no later function stands out by being the first to
 * need one. The caller wipes `memory`. */
void lk_mldsa_keep_orders(lk_mldsa_hiding *hiding, unsigned groups, uint8_t *memory);

bool lk_mldsa_hiding_failed(const lk_mldsa_hiding *hiding);

/* The next three are constants in a build without shuffling, which then links none of it. */

/* LK_MLDSA_SHUFFLED() or LK_MLDSA_UNSHUFFLED: one NTT layer and one product at a time. */
LK_INLINE bool lk_mldsa_is_stepwise(const lk_mldsa_hiding *hiding) {
    return !LK_WITHOUT_ALL_SHUFFLED && (hiding->protection & 0xff) == LK_MLDSA_UNSHUFFLED;
}

LK_INLINE bool lk_mldsa_is_shuffled(const lk_mldsa_hiding *hiding) {
    return lk_mldsa_is_stepwise(hiding) && hiding->protection != LK_MLDSA_UNSHUFFLED;
}

LK_INLINE bool lk_mldsa_is_vertical(const lk_mldsa_hiding *hiding) {
    return lk_mldsa_is_stepwise(hiding) && (hiding->protection & LK_MLDSA_VERTICAL) != 0;
}

/* How many of the k rows a function takes at a time. Shuffling rows needs all of them at hand. */
LK_INLINE unsigned lk_mldsa_batch(const lk_mldsa_hiding *hiding) {
    return lk_mldsa_is_stepwise(hiding) ? hiding->params->k : 1;
}

/* Polynomials first to first + count - 1 of a vector. Pointers that go with a span point at its
 * first polynomial. Shared orders exist for counts of k, l and k - l. */
typedef struct {
    const lk_mldsa_hiding *hiding;
    lk_mldsa_group group;
    unsigned first, count;
} lk_mldsa_span;

/* What a walk orders within each row: nothing, 256 coefficients, 128 butterflies, or l times 256.
 */
typedef enum {
    LK_MLDSA_ROWS,
    LK_MLDSA_COEFFICIENTS,
    LK_MLDSA_LAYER,
    LK_MLDSA_MATRIX
} lk_mldsa_shape;

typedef struct {
    unsigned row;         /* from 0, within the span */
    const uint8_t *order; /* of its coefficients, or a layer's butterflies; NULL if not shuffled */
    const uint8_t *columns; /* for LK_MLDSA_MATRIX: the order of the row's l products */
    /* Private. */
    const lk_mldsa_span *span;
    lk_mldsa_shape shape;
    unsigned step;
    const uint8_t *rows;
    struct {
        _Alignas(uint32_t) uint8_t order[LK_MLDSA_N];
        uint8_t rows[LK_MLDSA_MAX_K], columns[LK_MLDSA_MAX_K];
    } fresh;
} lk_mldsa_walk;

void lk_mldsa_walk_begin(lk_mldsa_walk *walk, const lk_mldsa_span *span, lk_mldsa_shape shape);

/* Call it until it returns false: that call wipes the walk. */
bool lk_mldsa_walk_next(lk_mldsa_walk *walk);

/* For LK_MLDSA_MATRIX, which has the group of s1: sets `order` for one entry of the row.
 * False if the random source has failed. */
bool lk_mldsa_walk_column(lk_mldsa_walk *walk, unsigned column);

/* Copies K, byte by byte if shuffled. */
void lk_mldsa_copy_key(const lk_mldsa_hiding *hiding, uint8_t to[LK_MLDSA_KEY_BYTES],
                       const uint8_t from[LK_MLDSA_KEY_BYTES]);

#endif
