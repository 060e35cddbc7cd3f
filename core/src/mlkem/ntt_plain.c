#include "mlkem/ntt.h"

void lk_mlkem_ntt_plain_c(lk_mlkem_poly *poly) {
    const lk_mlkem_factor *zeta = &lk_mlkem_zetas[1];
    for (unsigned distance = 128; distance >= 2; distance /= 2) {
        for (unsigned start = 0; start < LK_MLKEM_N; start += 2 * distance, zeta++) {
            for (int16_t *a = &poly->at[start]; a < &poly->at[start + distance]; a++) {
                int32_t product = lk_mlkem_times(a[distance], *zeta);
                a[distance] = (int16_t)(*a - product);
                *a = (int16_t)(*a + product);
            }
        }
    }
}

static void inverse_layer(lk_mlkem_poly *poly, unsigned distance) {
    const lk_mlkem_factor *zeta = &lk_mlkem_zetas[LK_MLKEM_N / distance - 1];
    for (unsigned start = 0; start < LK_MLKEM_N; start += 2 * distance, zeta--) {
        for (int16_t *a = &poly->at[start]; a < &poly->at[start + distance]; a++) {
            int16_t difference = (int16_t)(a[distance] - *a);
            *a = (int16_t)(*a + a[distance]);
            a[distance] = (int16_t)lk_mlkem_times(difference, *zeta);
        }
    }
}

/* Sums double in each layer, and 16 H is the most that fits. After four layers the first eight of
 * every 32 coefficients may exceed 2 H, so only they need reducing before the last three. */
void lk_mlkem_intt_plain_c(lk_mlkem_poly *poly) {
    for (unsigned distance = 2; distance <= 16; distance *= 2) {
        inverse_layer(poly, distance);
    }
    for (unsigned start = 0; start < LK_MLKEM_N; start += 32) {
        for (unsigned i = start; i < start + 8; i++) {
            poly->at[i] = (int16_t)lk_mlkem_times(poly->at[i], LK_MLKEM_FACTOR_ONE);
        }
    }
    inverse_layer(poly, 32);
    inverse_layer(poly, 64);
    for (int16_t *a = poly->at; a < &poly->at[128]; a++) {
        int16_t difference = (int16_t)(a[128] - *a);
        *a = (int16_t)lk_mlkem_times((int16_t)(*a + a[128]), LK_MLKEM_FACTOR_SCALE);
        a[128] = (int16_t)lk_mlkem_times(difference, LK_MLKEM_FACTOR_SCALED_ZETA);
    }
}
