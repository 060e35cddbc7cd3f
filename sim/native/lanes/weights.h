/* The inner loop: for each class, the sum of the weights of x ^ y and the sum of their squares.
 * It takes most of the time, and is the only part that is written for each instruction set. */
#ifndef LL_LANES_WEIGHTS_H
#define LL_LANES_WEIGHTS_H
#include "common/moments.h"
#include "lanes/values.h"

/* `mask` is NULL when all lanes count. */
INLINE uint64_t weigh_plainly(const uint32_t *x, chunks y, const uint32_t *mask, size_t from,
                              size_t to) {
    uint32_t sum = 0, squares = 0;
    for (size_t start = from; start < to; start += CHUNK) {
        const uint32_t *other = y.words + start / CHUNK * y.step;
        for (size_t i = 0; i < CHUNK; i++) {
            uint32_t word = (x[start + i] ^ other[i]) & (mask ? mask[start + i] : ~0u);
            uint32_t weight = (uint32_t)__builtin_popcount(word);
            sum += weight;
            squares += weight * weight;
        }
    }
    return pack_sums(sum, squares);
}

#if defined(__AVX2__)
#include <immintrin.h>

/* Each 128 bits of `even` and of `odd` hold two partial results. */
INLINE void store_totals(cell totals, __m256i even, __m256i odd) {
    __m256i both = _mm256_unpacklo_epi64(even, odd) + _mm256_unpackhi_epi64(even, odd);
    _mm_storeu_si128((__m128i *)totals,
                     _mm256_castsi256_si128(both) + _mm256_extracti128_si256(both, 1));
}
#endif

#if defined(__AVX512VPOPCNTDQ__) && defined(__AVX512VNNI__)

INLINE __m512i weights_of(const uint32_t *x, const uint32_t *y, const uint32_t *mask, size_t at) {
    __m512i words = _mm512_load_si512(x + at) ^ _mm512_load_si512(y);
    if (mask)
        words &= _mm512_load_si512(mask + at);
    return _mm512_popcnt_epi32(words);
}

INLINE __m256i weigh_class(const uint32_t *x, chunks y, const uint32_t *mask, size_t from,
                           size_t to) {
    __m512i sums = _mm512_setzero_si512(), squares = sums;
    for (size_t at = from; at < to; at += CHUNK) {
        const uint32_t *other = y.words + at / CHUNK * y.step;
        __m512i weights = _mm512_packus_epi32(weights_of(x, other, mask, at),
                                              weights_of(x, other + 16, mask, at + 16));
        sums = _mm512_add_epi16(sums, weights);
        squares = _mm512_dpwssd_epi32(squares, weights, weights);
    }
    sums = _mm512_madd_epi16(sums, _mm512_set1_epi16(1));
    __m512i zero = _mm512_setzero_si512();
    __m512i packed = _mm512_unpacklo_epi32(sums, zero) + _mm512_unpackhi_epi32(sums, zero) +
                     _mm512_slli_epi64(_mm512_unpacklo_epi32(squares, zero) +
                                           _mm512_unpackhi_epi32(squares, zero),
                                       LL_SUM_BITS);
    return _mm512_castsi512_si256(packed) + _mm512_extracti64x4_epi64(packed, 1);
}

#elif defined(__AVX2__)

_Static_assert(LANES / 2 / CHUNK * 2 * 32 * 32 <= INT16_MAX, "squares are summed in 16 bits");

/* The weights of sixteen halfwords, from a table of the weights of nibbles. */
INLINE __m256i halfword_weights(const uint32_t *x, const uint32_t *y, const uint32_t *mask,
                                size_t at) {
    const __m256i table = _mm256_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4, //
                                           0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
    const __m256i nibble = _mm256_set1_epi8(15);
    __m256i words = *(const __m256i *)(x + at) ^ *(const __m256i *)y;
    if (mask)
        words &= *(const __m256i *)(mask + at);
    __m256i bytes =
        _mm256_add_epi8(_mm256_shuffle_epi8(table, words & nibble),
                        _mm256_shuffle_epi8(table, _mm256_srli_epi16(words, 4) & nibble));
    return _mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1));
}

/* The weights of sixteen words, each in a halfword and in no particular order. */
INLINE __m256i word_weights(const uint32_t *x, const uint32_t *y, const uint32_t *mask, size_t at) {
    __m256i pairs = _mm256_packus_epi16(halfword_weights(x, y, mask, at),
                                        halfword_weights(x, y + 8, mask, at + 8));
    return _mm256_maddubs_epi16(pairs, _mm256_set1_epi8(1));
}

INLINE __m256i weigh_class(const uint32_t *x, chunks y, const uint32_t *mask, size_t from,
                           size_t to) {
    __m256i zero = _mm256_setzero_si256(), sums = zero, squares = zero;
    for (size_t at = from; at < to; at += CHUNK) {
        const uint32_t *other = y.words + at / CHUNK * y.step;
        __m256i weights = _mm256_packus_epi16(word_weights(x, other, mask, at),
                                              word_weights(x, other + 16, mask, at + 16));
        sums += _mm256_sad_epu8(weights, zero);
        squares = _mm256_add_epi16(squares, _mm256_maddubs_epi16(weights, weights));
    }
    squares = _mm256_madd_epi16(squares, _mm256_set1_epi16(1));
    squares = _mm256_unpacklo_epi32(squares, zero) + _mm256_unpackhi_epi32(squares, zero);
    return sums + _mm256_slli_epi64(squares, LL_SUM_BITS);
}
#endif

INLINE void weigh(cell totals, const uint32_t *x, chunks y, const uint32_t *mask, size_t width) {
#if defined(__AVX2__)
    store_totals(totals, weigh_class(x, y, mask, 0, width / 2),
                 weigh_class(x, y, mask, width / 2, width));
#else
    totals[0] = weigh_plainly(x, y, mask, 0, width / 2);
    totals[1] = weigh_plainly(x, y, mask, width / 2, width);
#endif
}

/* Unicorn's witnesses see the words but not their sums, so the kernel is held to plain C. */
static bool weighs_correctly(void) {
    _Alignas(64) uint32_t x[LANES], y[LANES], mask[LANES], state = 1;
    for (uint32_t round = 0; round < 3; round++) {
        for (size_t lane = 0; lane < LANES; lane++) {
            state = state * 0x9e3779b1u + 1;
            x[lane] = state;
            y[lane] = round ? state * state >> lane % 32 : ~state;
            mask[lane] = round < 2 || state >> 31 ? ~0u : 0;
        }
        cell totals;
        const chunks other = {y, CHUNK};
        weigh(totals, x, other, mask, LANES);
        if (totals[0] != weigh_plainly(x, other, mask, 0, LANES / 2) ||
            totals[1] != weigh_plainly(x, other, mask, LANES / 2, LANES))
            return false;
    }
    return true;
}

#endif
