#include "mlkem/masked_layers.h"

LK_INLINE void butterflies(lk_mlkem_poly *poly, const lk_mlkem_masked_layer *layer,
                           lk_mlkem_butterfly kind) {
    const uint8_t *exponents = layer->exponents;
    unsigned distance = layer->distance, factors = kind == LK_MLKEM_GENERAL ? 4 : 2;
    for (unsigned first = 0; first < LK_MLKEM_BUTTERFLIES; first += layer->run) {
        lk_mlkem_factor f[4];
        for (unsigned i = 0; i < factors; i++) {
            f[i] = layer->powers[*exponents++];
        }
        int16_t *at = &poly->at[lk_mlkem_position(first, distance)];
        for (int16_t *end = at + layer->run; at < end; at++) {
            int16_t a = at[0], b = at[distance];
            if (kind == LK_MLKEM_SAME_OUTPUTS) {
                at[0] = (int16_t)(lk_mlkem_times(a, f[0]) + lk_mlkem_times(b, f[1]));
                at[distance] = (int16_t)(lk_mlkem_times(a, f[0]) - lk_mlkem_times(b, f[1]));
            } else if (kind == LK_MLKEM_SAME_INPUTS) {
                at[0] = (int16_t)lk_mlkem_times((int16_t)(a + b), f[0]);
                at[distance] = (int16_t)lk_mlkem_times((int16_t)(a - b), f[1]);
            } else {
                at[0] = (int16_t)lk_mlkem_combine(a, f[0], b, f[1]);
                at[distance] = (int16_t)lk_mlkem_combine(a, f[2], b, f[3]);
            }
        }
    }
}

void lk_mlkem_masked_forward_c(lk_mlkem_poly *poly, const lk_mlkem_masked_layer *layer) {
    butterflies(poly, layer, LK_MLKEM_SAME_OUTPUTS);
}

void lk_mlkem_masked_inverse_c(lk_mlkem_poly *poly, const lk_mlkem_masked_layer *layer) {
    butterflies(poly, layer, LK_MLKEM_SAME_INPUTS);
}

void lk_mlkem_masked_general_c(lk_mlkem_poly *poly, const lk_mlkem_masked_layer *layer) {
    butterflies(poly, layer, LK_MLKEM_GENERAL);
}

LK_INLINE void fine_butterflies(lk_mlkem_poly *poly, const lk_mlkem_fine_layer *layer,
                                lk_mlkem_direction direction) {
    const lk_mlkem_factor *powers = layer->powers;
    const uint8_t *twiddle = layer->twiddle_exponents;
    const unsigned distance = layer->distance;
    for (unsigned start = 0; start < LK_MLKEM_N; start += 2 * distance, twiddle++) {
        for (unsigned n = start; n < start + distance; n++) {
            unsigned i = layer->in[n], j = layer->in[n + distance];
            unsigned k = layer->out[n], l = layer->out[n + distance];
            if (direction == LK_MLKEM_FORWARD) {
                j -= *twiddle;
            } else {
                l -= *twiddle;
            }
            int16_t a = poly->at[n], b = poly->at[n + distance];
            poly->at[n] =
                (int16_t)lk_mlkem_combine(a, powers[(k - i) % 256], b, powers[(k - j) % 256]);
            poly->at[n + distance] = (int16_t)lk_mlkem_combine(
                a, powers[(l - i) % 256], b, powers[(l - j + LK_MLKEM_MINUS_ONE) % 256]);
        }
    }
}

void lk_mlkem_fine_forward_c(lk_mlkem_poly *poly, const lk_mlkem_fine_layer *layer) {
    fine_butterflies(poly, layer, LK_MLKEM_FORWARD);
}

void lk_mlkem_fine_inverse_c(lk_mlkem_poly *poly, const lk_mlkem_fine_layer *layer) {
    fine_butterflies(poly, layer, LK_MLKEM_INVERSE);
}
