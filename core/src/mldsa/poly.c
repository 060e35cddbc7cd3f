#include "mldsa/poly.h"

#include "common/ct.h"

void lk_mldsa_multiply_c(lk_mldsa_poly *out, const lk_mldsa_poly *a, const lk_mldsa_poly *b) {
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        out->coeffs[j] = lk_mldsa_times(a->coeffs[j], b->coeffs[j]);
    }
}

void lk_mldsa_multiply_add_c(lk_mldsa_poly *out, const lk_mldsa_poly *a, const lk_mldsa_poly *b) {
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        out->coeffs[j] = lk_mldsa_montgomery(out->coeffs[j] + (int64_t)a->coeffs[j] * b->coeffs[j]);
    }
}

void lk_mldsa_dot_c(lk_mldsa_poly *out, const lk_mldsa_poly *a, const lk_mldsa_poly *b,
                    unsigned count) {
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        int64_t sum = 0;
        for (unsigned i = 0; i < count; i++) {
            sum += (int64_t)a[i].coeffs[j] * b[i].coeffs[j];
        }
        out->coeffs[j] = lk_mldsa_montgomery(sum);
    }
}

void lk_mldsa_add(lk_mldsa_poly *a, const lk_mldsa_poly *b) {
#pragma GCC unroll 4
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        a->coeffs[j] += b->coeffs[j];
    }
}

void lk_mldsa_subtract(lk_mldsa_poly *a, const lk_mldsa_poly *b) {
#pragma GCC unroll 4
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        a->coeffs[j] -= b->coeffs[j];
    }
}

uint32_t lk_mldsa_reaches_c(lk_mldsa_poly *a, int32_t bound) {
    uint32_t signs = 0;
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        signs |= lk_mldsa_reduce_and_compare(&a->coeffs[j], bound);
    }
    return lk_barrier(signs) >> 31;
}
