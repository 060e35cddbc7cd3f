#include "mldsa/rounding.h"

void lk_mldsa_power2round(lk_mldsa_poly *t1, lk_mldsa_poly *t) {
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        t1->coeffs[j] = lk_mldsa_power2round_one(&t->coeffs[j]);
    }
}

void lk_mldsa_decompose_c(lk_mldsa_poly *w1, lk_mldsa_poly *w, const lk_mldsa_rounding *rounding) {
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        w1->coeffs[j] = lk_mldsa_decompose_one(&w->coeffs[j], rounding);
    }
}

uint32_t lk_mldsa_make_hints(const lk_mldsa_params *params, lk_mldsa_hints *hints,
                             const lk_mldsa_poly *low, const lk_mldsa_poly *w1) {
    const int32_t gamma2 = params->gamma2;
    uint32_t count = 0;
    for (unsigned start = 0; start < LK_MLDSA_N; start += 32) {
        uint32_t word = 0;
        for (unsigned j = start; j < start + 32; j++) {
            uint32_t hint = lk_mldsa_hint(low->coeffs[j], w1->coeffs[j], gamma2);
            word = word >> 1 | hint << 31;
            count += hint;
        }
        hints->words[start / 32] = word;
    }
    return count;
}

void lk_mldsa_use_hints(const lk_mldsa_params *params, lk_mldsa_poly *w1, const lk_mldsa_poly *w0,
                        const lk_mldsa_hints *hints) {
    const int32_t values = params->rounding.largest + 1;
    for (unsigned start = 0; start < LK_MLDSA_N; start += 32) {
        for (uint32_t word = hints->words[start / 32]; word != 0; word &= word - 1) {
            unsigned j = start + (unsigned)__builtin_ctz(word);
            w1->coeffs[j] = (w1->coeffs[j] + (w0->coeffs[j] > 0 ? 1 : values - 1)) % values;
        }
    }
}
