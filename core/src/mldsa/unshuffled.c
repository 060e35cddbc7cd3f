#include "mldsa/unshuffled.h"

#include "mldsa/ntt.h"
#include "mldsa/ordered.h"

static const uint8_t *in_sequence(uint8_t order[LK_MLDSA_BUTTERFLIES]) {
    for (unsigned i = 0; i < LK_MLDSA_BUTTERFLIES; i++) {
        order[i] = (uint8_t)i;
    }
    return order;
}

void lk_mldsa_layered_ntt_c(lk_mldsa_poly *poly) {
    uint8_t order[LK_MLDSA_BUTTERFLIES];
    lk_mldsa_ordered_ntt(poly, in_sequence(order));
}

void lk_mldsa_layered_intt_c(lk_mldsa_poly *poly) {
    uint8_t order[LK_MLDSA_BUTTERFLIES];
    lk_mldsa_ordered_intt(poly, in_sequence(order));
}

void lk_mldsa_accumulate_c(lk_mldsa_poly *out, const lk_mldsa_poly *a, const lk_mldsa_poly *b) {
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        out->coeffs[j] += lk_mldsa_times(a->coeffs[j], b->coeffs[j]);
    }
}

void lk_mldsa_reduce_all(lk_mldsa_poly *a) {
#pragma GCC unroll 4
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        a->coeffs[j] = lk_mldsa_reduce(a->coeffs[j]);
    }
}
