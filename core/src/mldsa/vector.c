#include "mldsa/vector.h"

#include "mldsa/ordered.h"
#include "mldsa/pack.h"
#include "mldsa/poly.h"
#include "mldsa/sample.h"
#include "mldsa/unshuffled.h"

static void transform(const lk_mldsa_span *span, lk_mldsa_poly *v, bool inverse) {
    const lk_mldsa_hiding *hiding = span->hiding;
    const lk_mldsa_shape shape = hiding->fresh_layers ? LK_MLDSA_ROWS : LK_MLDSA_LAYER;
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, shape); lk_mldsa_walk_next(&walk);) {
        lk_mldsa_poly *poly = v + walk.row;
        if (!lk_mldsa_is_stepwise(hiding)) {
            (inverse ? lk_mldsa_intt : lk_mldsa_ntt)(hiding->protection, poly);
        } else if (!lk_mldsa_is_shuffled(hiding)) {
            (inverse ? lk_mldsa_layered_intt : lk_mldsa_layered_ntt)(poly);
        } else if (hiding->fresh_layers) {
            lk_mldsa_transform_full_shuffled(poly, inverse);
        } else {
            (inverse ? lk_mldsa_ordered_intt : lk_mldsa_ordered_ntt)(poly, walk.order);
        }
    }
}

void lk_mldsa_vector_ntt(const lk_mldsa_span *span, lk_mldsa_poly *v) {
    transform(span, v, false);
}

void lk_mldsa_vector_intt(const lk_mldsa_span *span, lk_mldsa_poly *v) {
    transform(span, v, true);
}

void lk_mldsa_vector_multiply(const lk_mldsa_span *span, lk_mldsa_poly *out, const lk_mldsa_poly *c,
                              const lk_mldsa_poly *v) {
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        if (lk_mldsa_is_shuffled(span->hiding)) {
            lk_mldsa_ordered_multiply(out + walk.row, c, v + walk.row, walk.order);
        } else {
            lk_mldsa_multiply(out + walk.row, c, v + walk.row);
        }
    }
}

void lk_mldsa_vector_multiply_add(const lk_mldsa_span *span, lk_mldsa_poly *out,
                                  const lk_mldsa_poly *c, const lk_mldsa_poly *v) {
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        if (lk_mldsa_is_shuffled(span->hiding)) {
            lk_mldsa_ordered_multiply_add(out + walk.row, c, v + walk.row, walk.order);
        } else {
            lk_mldsa_multiply_add(out + walk.row, c, v + walk.row);
        }
    }
}

void lk_mldsa_row_product(lk_mldsa_walk *walk, lk_mldsa_poly *out, const lk_mldsa_poly *row,
                          const lk_mldsa_poly *v) {
    const lk_mldsa_hiding *hiding = walk->span->hiding;
    if (!lk_mldsa_is_stepwise(hiding)) {
        lk_mldsa_dot(out, row, v, hiding->params->l);
        return;
    }
    for (unsigned step = 0; step < hiding->params->l; step++) {
        unsigned column = walk->columns[step];
        if (!lk_mldsa_walk_column(walk, column)) {
            return;
        }
        if (lk_mldsa_is_shuffled(hiding)) {
            (step == 0 ? lk_mldsa_ordered_multiply
                       : lk_mldsa_ordered_accumulate)(out, row + column, v + column, walk->order);
        } else {
            (step == 0 ? lk_mldsa_multiply : lk_mldsa_accumulate)(out, row + column, v + column);
        }
    }
}

void lk_mldsa_vector_reduce(const lk_mldsa_span *span, lk_mldsa_poly *v) {
    if (!lk_mldsa_is_stepwise(span->hiding)) {
        return; /* lk_mldsa_dot() has done it */
    }
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        if (lk_mldsa_is_shuffled(span->hiding)) {
            lk_mldsa_ordered_reduce(v + walk.row, walk.order);
        } else {
            lk_mldsa_reduce_all(v + walk.row);
        }
    }
}

void lk_mldsa_vector_add(const lk_mldsa_span *span, lk_mldsa_poly *a, const lk_mldsa_poly *b) {
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        if (lk_mldsa_is_shuffled(span->hiding)) {
            lk_mldsa_ordered_add(a + walk.row, b + walk.row, walk.order);
        } else {
            lk_mldsa_add(a + walk.row, b + walk.row);
        }
    }
}

void lk_mldsa_vector_subtract(const lk_mldsa_span *span, lk_mldsa_poly *a, const lk_mldsa_poly *b) {
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        if (lk_mldsa_is_shuffled(span->hiding)) {
            lk_mldsa_ordered_subtract(a + walk.row, b + walk.row, walk.order);
        } else {
            lk_mldsa_subtract(a + walk.row, b + walk.row);
        }
    }
}

uint32_t lk_mldsa_vector_reaches(const lk_mldsa_span *span, lk_mldsa_poly *v, int32_t bound) {
    uint32_t reached = 0;
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        if (lk_mldsa_is_shuffled(span->hiding)) {
            reached |= lk_mldsa_ordered_reaches(v + walk.row, bound, walk.order);
        } else {
            reached |= lk_mldsa_reaches(v + walk.row, bound);
        }
    }
    return reached;
}

void lk_mldsa_vector_power2round(const lk_mldsa_span *span, lk_mldsa_poly *t1, lk_mldsa_poly *t) {
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        if (lk_mldsa_is_shuffled(span->hiding)) {
            lk_mldsa_ordered_power2round(t1 + walk.row, t + walk.row, walk.order);
        } else {
            lk_mldsa_power2round(t1 + walk.row, t + walk.row);
        }
    }
}

void lk_mldsa_vector_decompose(const lk_mldsa_span *span, lk_mldsa_poly *w1, lk_mldsa_poly *w) {
    const lk_mldsa_rounding *rounding = &span->hiding->params->rounding;
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        if (lk_mldsa_is_shuffled(span->hiding)) {
            lk_mldsa_ordered_decompose(w1 + walk.row, w + walk.row, rounding, walk.order);
        } else {
            lk_mldsa_decompose(w1 + walk.row, w + walk.row, rounding);
        }
    }
}

uint32_t lk_mldsa_vector_make_hints(const lk_mldsa_span *span, lk_mldsa_hints *hints,
                                    const lk_mldsa_poly *low, const lk_mldsa_poly *w1) {
    const lk_mldsa_params *params = span->hiding->params;
    uint32_t count = 0;
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        unsigned i = walk.row;
        if (lk_mldsa_is_shuffled(span->hiding)) {
            count += lk_mldsa_ordered_make_hints(params, hints + i, low + i, w1 + i, walk.order);
        } else {
            count += lk_mldsa_make_hints(params, hints + i, low + i, w1 + i);
        }
    }
    return count;
}

void lk_mldsa_vector_pack_signed(const lk_mldsa_span *span, uint8_t *out, const lk_mldsa_poly *v,
                                 unsigned bits, int32_t top) {
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        uint8_t *bytes = out + walk.row * LK_MLDSA_PACKED_BYTES(bits);
        if (lk_mldsa_is_shuffled(span->hiding)) {
            lk_mldsa_ordered_pack_signed(bytes, v + walk.row, bits, top, walk.order);
        } else {
            lk_mldsa_pack_signed(bytes, v + walk.row, bits, top);
        }
    }
}

void lk_mldsa_vector_unpack_signed(const lk_mldsa_span *span, lk_mldsa_poly *v, const uint8_t *in,
                                   unsigned bits, int32_t top) {
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        const uint8_t *bytes = in + walk.row * LK_MLDSA_PACKED_BYTES(bits);
        if (lk_mldsa_is_shuffled(span->hiding)) {
            lk_mldsa_ordered_unpack_signed(v + walk.row, bytes, bits, top, walk.order);
        } else {
            lk_mldsa_unpack_signed(v + walk.row, bytes, bits, top);
        }
    }
}

void lk_mldsa_vector_expand_secret(const lk_mldsa_span *span, lk_mldsa_poly *v,
                                   const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index) {
    const lk_mldsa_params *params = span->hiding->params;
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        if (lk_mldsa_is_shuffled(span->hiding)) {
            lk_mldsa_ordered_expand_secret(params, v + walk.row, seed, index + walk.row,
                                           walk.order);
        } else {
            lk_mldsa_expand_secret(params, v + walk.row, seed, index + walk.row);
        }
    }
}
