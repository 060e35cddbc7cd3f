#include "masking/shift_mod.h"

/* Weaker than lk_sec_refresh_modp(), and what these gadgets' proofs assume. */
static void refresh_into_last(uint32_t *x, size_t words, uint32_t modulus, unsigned shares) {
    uint32_t *last = x + (shares - 1) * words;
    LK_SCRATCH(random, words);
    for (uint32_t *share = x; share != last; share += words) {
        lk_draw_residues(random, words, modulus);
        lk_share_add_mod(share, share, random, words, modulus);
        lk_share_sub_mod(last, last, random, words, modulus);
        lk_share_zero(random, words);
    }
}

/* Takes in one Boolean share after another: v ^ b is v * (1 - 2b) + b. */
void lk_sec_b2a_bit(uint32_t *out, const uint32_t *x, size_t words, uint32_t modulus,
                    unsigned shares) {
    LK_SCRATCH(bit, words);
    LK_SCRATCH(product, words);
    lk_share_shift(out, x, 1, words, 0, 0);
    lk_share_zero(out + words, (shares - 1) * words);
    lk_share_zero(product, words);
    for (unsigned j = 1; j < shares; j++) {
        refresh_into_last(out, words, modulus, j + 1);
        lk_share_shift(bit, x + j * words, ~0u, words, 31, 31);
        for (uint32_t *share = out; share <= out + j * words; share += words) {
            lk_share_and_into(product, share, bit, words);
            lk_share_sub_mod(share, share, product, words, modulus);
            lk_share_sub_mod(share, share, product, words, modulus);
            lk_share_zero(product, words);
        }
        lk_share_shift(bit, bit, 1, words, 0, 0);
        lk_share_add_mod(out, out, bit, words, modulus);
        lk_share_zero(bit, words);
    }
    refresh_into_last(out, words, modulus, shares);
}

/* The shares' low bits are a Boolean sharing of the value's. Without it the value is even, and
 * once every share is even too, each can be halved. */
void lk_sec_shift_mod(uint32_t *x, size_t words, uint32_t modulus, unsigned shares) {
    uint32_t *last = x + (shares - 1) * words;
    LK_SCRATCH(parity, shares * words);
    lk_sec_b2a_bit(parity, x, words, 2 * modulus, shares);
    for (unsigned i = 0; i < shares; i++) {
        lk_share_sub_mod(x + i * words, x + i * words, parity + i * words, words, 2 * modulus);
    }
    for (unsigned i = 0; i + 1 < shares; i++) {
        lk_share_shift(parity + i * words, x + i * words, 1, words, 0, 0);
        lk_share_add_mod(last, last, parity + i * words, words, 2 * modulus);
    }
    for (unsigned i = 0; i < shares; i++) {
        lk_share_shift(x + i * words, x + i * words, ~0u, words, 0, 1);
    }
    lk_share_zero(parity, LK_WORDS(parity));
}

/* (u ^ r) - r is affine in r over XOR, so it can be found from two values with r masked. */
static void convert_modulo_word(uint32_t *x, size_t words) {
    LK_SCRATCH(mask, words);
    LK_SCRATCH(first, words);
    LK_SCRATCH(second, words);
    lk_sec_refresh(x, words, 2);
    lk_draw_masks(mask, words);
    lk_share_xor(first, x, mask, words);
    lk_share_sub_mod(first, first, mask, words, 0);
    lk_share_xor(first, first, x, words);
    lk_share_xor(mask, mask, x + words, words);
    lk_share_xor(second, x, mask, words);
    lk_share_sub_mod(second, second, mask, words, 0);
    lk_share_zero(x, words); /* the new share must not overwrite the old */
    lk_share_xor(x, first, second, words);
    lk_share_zero(mask, words);
    lk_share_zero(first, words);
    lk_share_zero(second, words);
}

/* Shares modulo 2^(bits + 1) sum to the value plus n * 2^(bits + 1). Their top bits give n. */
void lk_pair_b2a_modp(uint32_t *x, size_t words, unsigned bits, uint32_t modulus) {
    const lk_factor wrap = LK_FACTOR(2u << bits, modulus);
    LK_SCRATCH(n, 2 * words);
    convert_modulo_word(x, words);
    for (size_t i = 0; i < 2 * words; i += words) {
        lk_share_shift(x + i, x + i, (2u << bits) - 1, words, 0, 0);
        lk_share_shift(n + i, x + i, 1, words, 0, bits);
    }
    lk_share_add_constant_mod(n, n, 1, words, 2 * modulus);
    lk_sec_shift_mod(n, words, modulus, 2);
    refresh_into_last(n, words, modulus, 2);
    for (size_t i = 0; i < 2 * words; i += words) {
        lk_share_multiply_mod(n + i, n + i, &wrap, words);
        lk_share_sub_mod(x + i, x + i, n + i, words, modulus);
    }
    lk_share_zero(n, LK_WORDS(n));
}
