/* Pieces of ML-DSA-44 that are short enough for the hiding gate. Each draws its orders, and runs
 * the functions that key generation and signing run. */
#include "mldsa/unmasked.h"

/* k and l. A smaller vector makes a shorter trace. */
#ifndef ROWS
#define ROWS 4
#endif

#ifdef STUCK
/* Draws of STUCK words or more give the order 0, 1, 2, ... So 1 fixes every order, and 2 fixes
 * those of 128 or 256 entries, which alone draw several words at a time. */
lk_status lk_random_fill(uint32_t *words, size_t count) {
    const volatile uint32_t *data_register = (uint32_t *)(LK_STM32_RNG_ADDRESS + 8);
    for (size_t i = 0; i < count; i++) {
        words[i] = count >= STUCK ? UINT32_MAX : *data_register;
    }
    return LK_OK;
}
#endif

static lk_status begin(lk_mldsa_hiding *hiding, lk_mldsa_protection protection, unsigned groups) {
    static lk_mldsa_params params;
    static uint8_t kept[8192];
    params = *lk_mldsa_params_of(LK_MLDSA_44);
    params.k = params.l = ROWS;
    lk_status status = lk_mldsa_hiding_begin(hiding, &params, protection);
    if (status != LK_OK || lk_mldsa_kept_bytes(hiding, groups) > sizeof kept) {
        return LK_ERROR_ARGUMENT;
    }
    lk_mldsa_keep_orders(hiding, groups, kept);
    return LK_OK;
}

/* One function on one polynomial. Results replace x and y. */
#define OPERATION(name, statement)                                                                 \
    lk_status shuffled_##name(lk_mldsa_protection protection, lk_mldsa_poly *x,                    \
                              lk_mldsa_poly *y) {                                                  \
        lk_mldsa_hiding hiding;                                                                    \
        const lk_mldsa_span one = {&hiding, LK_MLDSA_NO_GROUP, 0, 1};                              \
        lk_status status = begin(&hiding, protection, 0);                                          \
        if (status == LK_OK) {                                                                     \
            statement;                                                                             \
        }                                                                                          \
        return status;                                                                             \
    }

static lk_mldsa_hints hints;

OPERATION(sample, lk_mldsa_vector_expand_secret(&one, x, (const uint8_t *)y, 0))
OPERATION(pack, lk_mldsa_vector_pack_signed(&one, (uint8_t *)y, x, 13, LK_MLDSA_T0_TOP))
OPERATION(unpack, lk_mldsa_vector_unpack_signed(&one, x, (const uint8_t *)y, 18, 1 << 17))
OPERATION(ntt, lk_mldsa_vector_ntt(&one, x))
OPERATION(intt, lk_mldsa_vector_intt(&one, x))
OPERATION(multiply, lk_mldsa_vector_multiply(&one, y, y, x))
OPERATION(reduce, lk_mldsa_vector_reduce(&one, x))
OPERATION(add, lk_mldsa_vector_add(&one, y, x))
OPERATION(round, lk_mldsa_vector_power2round(&one, y, x))
OPERATION(decompose, lk_mldsa_vector_decompose(&one, y, x))
OPERATION(norm, y->coeffs[0] = (int32_t)lk_mldsa_vector_reaches(&one, x, 95154))
OPERATION(hints, y->coeffs[0] = (int32_t)lk_mldsa_vector_make_hints(&one, &hints, x, y))

/* w = A y, which has all three dimensions. */
lk_status shuffled_product(lk_mldsa_protection protection, lk_mldsa_poly w[ROWS],
                           const lk_mldsa_poly matrix[ROWS * ROWS], const lk_mldsa_poly y[ROWS]) {
    lk_mldsa_hiding hiding;
    const lk_mldsa_span span = {&hiding, LK_MLDSA_GROUP_S1, 0, ROWS};
    lk_status status = begin(&hiding, protection, 2);
    if (status != LK_OK) {
        return status;
    }
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, &span, LK_MLDSA_MATRIX); lk_mldsa_walk_next(&walk);) {
        lk_mldsa_row_product(&walk, w + walk.row, matrix + walk.row * ROWS, y);
    }
    return LK_OK;
}

/* The NTTs of s1, s2 and t0, which vertical shuffling takes in any order. */
lk_status shuffled_key(lk_mldsa_protection protection, lk_mldsa_poly key[3 * ROWS]) {
    static lk_mldsa_signer signer;
    lk_status status = begin(&signer.hiding, protection, LK_MLDSA_GROUP_T0 + 1);
    if (status != LK_OK) {
        return status;
    }
    signer.params = signer.hiding.params;
    signer.s1 = key;
    signer.s2 = key + ROWS;
    signer.t0 = key + 2 * ROWS;
    lk_mldsa_signer_transform_key(&signer);
    return LK_OK;
}
