#include "mldsa/ordered.h"

#include "common/bytes.h"
#include "common/ct.h"
#include "mldsa/ntt.h"
#include "mldsa/poly.h"

void lk_mldsa_ordered_ntt(lk_mldsa_poly *poly, const uint8_t *order) {
    for (unsigned log_len = LK_MLDSA_LAYERS; log_len-- > 0;) {
        LK_KERNEL(lk_mldsa_ordered_forward)(poly, log_len, order);
    }
}

void lk_mldsa_ordered_intt(lk_mldsa_poly *poly, const uint8_t *order) {
    for (unsigned log_len = 0; log_len < LK_MLDSA_LAYERS - 1; log_len++) {
        LK_KERNEL(lk_mldsa_ordered_inverse)(poly, log_len, order);
    }
    LK_KERNEL(lk_mldsa_ordered_scaled)(poly, LK_MLDSA_LAYERS - 1, order);
}

void lk_mldsa_ordered_multiply_c(lk_mldsa_poly *out, const lk_mldsa_poly *a, const lk_mldsa_poly *b,
                                 const uint8_t *order) {
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        unsigned j = order[step];
        out->coeffs[j] = lk_mldsa_times(a->coeffs[j], b->coeffs[j]);
    }
}

void lk_mldsa_ordered_multiply_add_c(lk_mldsa_poly *out, const lk_mldsa_poly *a,
                                     const lk_mldsa_poly *b, const uint8_t *order) {
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        unsigned j = order[step];
        out->coeffs[j] = lk_mldsa_montgomery(out->coeffs[j] + (int64_t)a->coeffs[j] * b->coeffs[j]);
    }
}

void lk_mldsa_ordered_accumulate_c(lk_mldsa_poly *out, const lk_mldsa_poly *a,
                                   const lk_mldsa_poly *b, const uint8_t *order) {
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        unsigned j = order[step];
        out->coeffs[j] += lk_mldsa_times(a->coeffs[j], b->coeffs[j]);
    }
}

void lk_mldsa_ordered_reduce(lk_mldsa_poly *a, const uint8_t *order) {
#pragma GCC unroll 4
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        unsigned j = order[step];
        a->coeffs[j] = lk_mldsa_reduce(a->coeffs[j]);
    }
}

void lk_mldsa_ordered_combine(lk_mldsa_poly *out, const lk_mldsa_poly *a, const lk_mldsa_poly *b,
                              int32_t sign, const uint8_t *order) {
    sign = (int32_t)lk_barrier((uint32_t)sign);
#pragma GCC unroll 4
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        unsigned j = order[step];
        out->coeffs[j] = a->coeffs[j] + sign * b->coeffs[j];
    }
}

void lk_mldsa_ordered_copy(lk_mldsa_poly *out, const lk_mldsa_poly *in, const uint8_t *order) {
#pragma GCC unroll 4
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        unsigned j = order[step];
        out->coeffs[j] = in->coeffs[j];
    }
}

uint32_t lk_mldsa_ordered_reaches_c(lk_mldsa_poly *a, int32_t bound, const uint8_t *order) {
    uint32_t signs = 0;
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        signs |= lk_mldsa_reduce_and_compare(&a->coeffs[order[step]], bound);
    }
    return lk_barrier(signs) >> 31;
}

void lk_mldsa_ordered_power2round(lk_mldsa_poly *t1, lk_mldsa_poly *t, const uint8_t *order) {
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        unsigned j = order[step];
        t1->coeffs[j] = lk_mldsa_power2round_one(&t->coeffs[j]);
    }
}

void lk_mldsa_ordered_decompose_c(lk_mldsa_poly *w1, lk_mldsa_poly *w,
                                  const lk_mldsa_rounding *rounding, const uint8_t *order) {
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        unsigned j = order[step];
        w1->coeffs[j] = lk_mldsa_decompose_one(&w->coeffs[j], rounding);
    }
}

uint32_t lk_mldsa_ordered_make_hints(const lk_mldsa_params *params, lk_mldsa_hints *hints,
                                     const lk_mldsa_poly *low, const lk_mldsa_poly *w1,
                                     const uint8_t *order) {
    const int32_t gamma2 = params->gamma2;
    uint32_t count = 0;
    *hints = (lk_mldsa_hints){0};
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        unsigned j = order[step];
        uint32_t hint = lk_mldsa_hint(low->coeffs[j], w1->coeffs[j], gamma2);
        hints->words[j / 32] |= hint << j % 32;
        count += hint;
    }
    return count;
}

/* The offset of four bytes that hold the field at `first_bit`, and end within the encoding. */
LK_INLINE uint32_t window(uint32_t first_bit, unsigned bits) {
    uint32_t last = LK_MLDSA_PACKED_BYTES(bits) - 4;
    uint32_t beyond = first_bit / 8 - last;
    return last + (beyond & lk_ct_mask_negative((int32_t)beyond));
}

void lk_mldsa_ordered_pack_signed(uint8_t *out, const lk_mldsa_poly *poly, unsigned bits,
                                  int32_t top, const uint8_t *order) {
    lk_wipe(out, LK_MLDSA_PACKED_BYTES(bits));
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        uint32_t j = order[step], offset = window(j * bits, bits);
        uint32_t field = (uint32_t)(top - poly->coeffs[j]);
        lk_store32(out + offset, lk_load32(out + offset) | field << (j * bits - 8 * offset));
    }
}

void lk_mldsa_ordered_unpack_signed(lk_mldsa_poly *poly, const uint8_t *in, unsigned bits,
                                    int32_t top, const uint8_t *order) {
    const uint32_t mask = (1u << bits) - 1;
#pragma GCC unroll 4
    for (unsigned step = 0; step < LK_MLDSA_N; step++) {
        uint32_t j = order[step], offset = window(j * bits, bits);
        poly->coeffs[j] = top - (int32_t)(lk_load32(in + offset) >> (j * bits - 8 * offset) & mask);
    }
}
