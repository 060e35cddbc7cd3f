/* The unprotected transforms.
 *
 * Three passes take 2, 3 and 3 layers. Each finishes one block of coefficients before the next,
 * and lk_mldsa_schedule lists the twiddles in that order. The inverse reads the list backwards:
 * the inverse of a group's twiddle is minus the twiddle of its mirror image. */
#include "mldsa/ntt.h"

#define PASSES 3
static const uint8_t first_layer[PASSES + 1] = {0, 2, 5, 8};

/* Barrett multiplication: the result is at most q / 2 + q |a| / 2^33 <= 3q / 4 in magnitude. The
 * two products wrap, and their difference does not. */
static int32_t times(int32_t a, const lk_mldsa_twiddle *twiddle) {
    int32_t quotient = (int32_t)(((int64_t)a * twiddle->quotient + (1ll << 31)) >> 32);
    return (int32_t)((uint32_t)a * (uint32_t)twiddle->value - (uint32_t)quotient * LK_MLDSA_Q);
}

static void forward_group(int32_t *a, unsigned len, const lk_mldsa_twiddle *twiddle) {
    for (unsigned j = 0; j < len; j++) {
        int32_t product = times(a[j + len], twiddle);
        a[j + len] = a[j] - product;
        a[j] += product;
    }
}

/* Sums double in each layer, and 256 q < 2^31. */
static void inverse_group(int32_t *a, unsigned len, const lk_mldsa_twiddle *twiddle) {
    for (unsigned j = 0; j < len; j++) {
        int32_t difference = a[j + len] - a[j];
        a[j] += a[j + len];
        a[j + len] = times(difference, twiddle);
    }
}

void lk_mldsa_ntt_plain_c(lk_mldsa_poly *poly) {
    const lk_mldsa_twiddle *twiddle = lk_mldsa_schedule + LK_MLDSA_SCHEDULE_START;
    for (unsigned pass = 0; pass < PASSES; pass++) {
        unsigned size = LK_MLDSA_N >> first_layer[pass];
        for (unsigned block = 0; block < LK_MLDSA_N; block += size) {
            for (unsigned layer = first_layer[pass]; layer < first_layer[pass + 1]; layer++) {
                unsigned len = 1u << lk_mldsa_log_len(false, layer);
                for (unsigned start = block; start < block + size; start += 2 * len) {
                    forward_group(poly->coeffs + start, len, twiddle++);
                }
            }
        }
    }
}

void lk_mldsa_intt_plain_c(lk_mldsa_poly *poly) {
    const lk_mldsa_twiddle *twiddle = lk_mldsa_schedule + LK_MLDSA_SCHEDULE_START + 255;
    for (unsigned pass = PASSES; pass-- > 0;) {
        unsigned size = LK_MLDSA_N >> first_layer[pass];
        for (unsigned block = 0; block < LK_MLDSA_N; block += size) {
            for (unsigned layer = first_layer[pass + 1]; layer-- > first_layer[pass];) {
                unsigned len = 1u << lk_mldsa_log_len(false, layer);
                for (unsigned start = block; start < block + size; start += 2 * len) {
                    /* The last twiddle gives way to its product with the final factor. */
                    twiddle -= layer == 0 ? 2 : 1;
                    inverse_group(poly->coeffs + start, len, twiddle);
                }
            }
        }
    }
    for (unsigned j = 0; j < LK_MLDSA_N / 2; j++) {
        poly->coeffs[j] = times(poly->coeffs[j], twiddle - 1);
    }
}
