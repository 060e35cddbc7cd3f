#include "mldsa/sample.h"

#include "common/bytes.h"
#include "common/ct.h"
#include "common/declassify.h"
#include "keccak/sha3.h"
#include "mldsa/ordered.h"
#include "mldsa/pack.h"

/* The standard appends a 16-bit little-endian number to each seed. */
static void absorb_indexed(lk_sponge *sponge, const uint8_t *seed, size_t bytes, unsigned index) {
    const uint8_t suffix[2] = {(uint8_t)index, (uint8_t)(index >> 8)};
    lk_sponge_absorb(sponge, seed, bytes);
    lk_sponge_absorb(sponge, suffix, sizeof suffix);
    lk_sponge_finish(sponge);
}

unsigned lk_mldsa_keep_below_q_c(int32_t *out, const uint8_t *bytes, unsigned count) {
    unsigned kept = 0;
    for (; count > 0; count--, bytes += 3) {
        int32_t candidate = bytes[0] | bytes[1] << 8 | (bytes[2] & 0x7f) << 16;
        if (candidate < LK_MLDSA_Q) {
            out[kept++] = candidate;
        }
    }
    return kept;
}

void lk_mldsa_expand_row(const lk_mldsa_params *params, lk_mldsa_poly *out,
                         const uint8_t rho[LK_MLDSA_RHO_BYTES], unsigned row) {
    lk_sponge sponge;
    _Alignas(uint32_t) uint8_t bytes[3 * LK_MLDSA_N];
    for (unsigned column = 0; column < params->l; column++) {
        int32_t *coeffs = out[column].coeffs;
        lk_shake128_init(&sponge);
        absorb_indexed(&sponge, rho, LK_MLDSA_RHO_BYTES, row << 8 | column);
        lk_sponge_squeeze(&sponge, bytes, sizeof bytes);
        unsigned kept = LK_KERNEL(lk_mldsa_keep_below_q)(coeffs, bytes, LK_MLDSA_N);
        /* One candidate in a thousand is rejected. */
        while (kept < LK_MLDSA_N) {
            lk_sponge_squeeze(&sponge, bytes, 3);
            kept += lk_mldsa_keep_below_q_c(coeffs + kept, bytes, 1);
        }
    }
}

/* Sets the top bit of each nibble that is rejected: 15 for eta = 2, and 9 or more for eta = 4. */
static uint32_t rejected_nibbles(unsigned eta, uint32_t word) {
    uint32_t addend = eta == 2 ? 0x11111111 : 0x77777777;
    return ((word & 0x77777777) + addend) & word & 0x88888888;
}

#define BLOCK_WORDS (LK_SHAKE256_RATE / 4)

static void next_candidates(lk_sponge *sponge, unsigned eta, uint32_t block[BLOCK_WORDS],
                            uint32_t rejected[BLOCK_WORDS]) {
    lk_sponge_squeeze_blocks(sponge, block, 1);
    for (unsigned i = 0; i < BLOCK_WORDS; i++) {
        rejected[i] = rejected_nibbles(eta, block[i]);
    }
    lk_declassify(rejected, BLOCK_WORDS * sizeof *rejected,
                  "ExpandS: which candidates are rejected is independent of those kept");
}

/* For a nibble, n * 13 / 64 is n / 5. Only eta = 2 reduces. */
LK_INLINE int32_t from_nibble(int32_t eta, uint32_t bits) {
    int32_t nibble = bits & 15, fifth = eta == 2 ? 13 : 0;
    return eta - nibble + 5 * (nibble * fifth >> 6);
}

void lk_mldsa_expand_secret(const lk_mldsa_params *params, lk_mldsa_poly *out,
                            const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index) {
    const int32_t eta = params->eta;
    lk_sponge sponge;
    uint32_t block[BLOCK_WORDS], rejected[BLOCK_WORDS];
    lk_shake256_init(&sponge);
    absorb_indexed(&sponge, seed, LK_MLDSA_HASH_BYTES, index);
    for (unsigned kept = 0; kept < LK_MLDSA_N;) {
        next_candidates(&sponge, params->eta, block, rejected);
        for (unsigned i = 0; i < BLOCK_WORDS; i++) {
            uint32_t word = block[i], accepted = rejected[i] ^ 0x88888888;
            for (; accepted != 0 && kept < LK_MLDSA_N; accepted &= accepted - 1) {
                out->coeffs[kept++] = from_nibble(eta, word >> (__builtin_ctz(accepted) - 3));
            }
        }
    }
    LK_WIPE(sponge);
    LK_WIPE(block);
}

/* Rejection is sequential. So a first pass notes, from the public rejections alone, the bit at
 * which each coefficient lies in the stream, and the shuffled pass fetches it from there. */
void lk_mldsa_ordered_expand_secret(const lk_mldsa_params *params, lk_mldsa_poly *out,
                                    const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index,
                                    const uint8_t *order) {
    const int32_t eta = params->eta;
    lk_sponge sponge;
    uint32_t stream[4 * BLOCK_WORDS], rejected[BLOCK_WORDS];
    unsigned kept = 0;
    lk_shake256_init(&sponge);
    absorb_indexed(&sponge, seed, LK_MLDSA_HASH_BYTES, index);
    for (unsigned start = 0; kept < LK_MLDSA_N && start < 4 * BLOCK_WORDS; start += BLOCK_WORDS) {
        next_candidates(&sponge, params->eta, stream + start, rejected);
        for (unsigned i = 0; i < BLOCK_WORDS; i++) {
            uint32_t accepted = rejected[i] ^ 0x88888888;
            for (; accepted != 0 && kept < LK_MLDSA_N; accepted &= accepted - 1) {
                out->coeffs[kept++] = (int32_t)(32 * (start + i)) + __builtin_ctz(accepted) - 3;
            }
        }
    }
    if (kept == LK_MLDSA_N) {
        for (unsigned step = 0; step < LK_MLDSA_N; step++) {
            int32_t *coefficient = &out->coeffs[order[step]];
            uint32_t bit = (uint32_t)*coefficient;
            *coefficient = from_nibble(eta, stream[bit / 32] >> bit % 32);
        }
    } else {
        /* Four blocks fall short with probability below 2^-256 (FIPS 204, appendix C). */
        lk_mldsa_expand_secret(params, out, seed, index);
    }
    LK_WIPE(sponge);
    LK_WIPE(stream);
}

typedef struct {
    lk_sponge sponge;
    _Alignas(uint32_t) uint8_t bytes[LK_MLDSA_PACKED_BYTES(LK_MLDSA_MAX_Z_BITS)];
} mask_stream;

static void squeeze_mask(const lk_mldsa_params *params, mask_stream *stream,
                         const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index) {
    lk_shake256_init(&stream->sponge);
    absorb_indexed(&stream->sponge, seed, LK_MLDSA_HASH_BYTES, index);
    lk_sponge_squeeze(&stream->sponge, stream->bytes, LK_MLDSA_PACKED_BYTES(params->z_bits));
}

void lk_mldsa_expand_mask(const lk_mldsa_params *params, lk_mldsa_poly *out,
                          const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index) {
    mask_stream stream;
    squeeze_mask(params, &stream, seed, index);
    lk_mldsa_unpack_signed(out, stream.bytes, params->z_bits, params->gamma1);
    LK_WIPE(stream);
}

void lk_mldsa_ordered_expand_mask(const lk_mldsa_params *params, lk_mldsa_poly *out,
                                  const uint8_t seed[LK_MLDSA_HASH_BYTES], unsigned index,
                                  const uint8_t *order) {
    mask_stream stream;
    squeeze_mask(params, &stream, seed, index);
    lk_mldsa_ordered_unpack_signed(out, stream.bytes, params->z_bits, params->gamma1, order);
    LK_WIPE(stream);
}

/* A challenge, one bit a coefficient, is small enough to visit whole at each step. */
typedef struct {
    uint32_t nonzero[LK_MLDSA_N / 32];
    uint32_t negative[LK_MLDSA_N / 32];
} ternary;

/* c[i] = c[j], then c[j] = 1 or -1. c[i] was 0; j and the mask `negative` are secret. */
static void insert(ternary *c, unsigned i, uint32_t j, uint32_t negative) {
    uint32_t bit = 1u << j % 32, word_choice = 1u << j / 32;
    uint32_t was_nonzero = 0, was_negative = 0;
    for (unsigned word = 0; word < LK_MLDSA_N / 32; word++) {
        uint32_t here = bit * lk_barrier(word_choice >> word & 1);
        was_nonzero |= c->nonzero[word] & here;
        was_negative |= c->negative[word] & here;
        c->nonzero[word] |= here;
        c->negative[word] = lk_ct_select(here, negative, c->negative[word]);
    }
    c->nonzero[i / 32] |= was_nonzero >> j % 32 << i % 32;
    c->negative[i / 32] |= was_negative >> j % 32 << i % 32;
}

void lk_mldsa_sample_challenge(const lk_mldsa_params *params, lk_mldsa_poly *out,
                               const uint8_t *seed) {
    struct {
        lk_sponge sponge;
        uint8_t block[LK_SHAKE256_RATE];
        uint32_t signs[2];
        ternary c;
    } s;
    s.c = (ternary){0};
    lk_shake256_init(&s.sponge);
    lk_sponge_absorb(&s.sponge, seed, params->challenge_bytes);
    lk_sponge_finish(&s.sponge);
    lk_sponge_squeeze(&s.sponge, s.block, sizeof s.block);
    s.signs[0] = lk_load32(s.block);
    s.signs[1] = lk_load32(s.block + 4);

    unsigned next = sizeof s.signs;
    for (unsigned placed = 0; placed < params->tau;) {
        if (next == sizeof s.block) {
            lk_sponge_squeeze(&s.sponge, s.block, sizeof s.block);
            next = 0;
        }
        uint32_t i = LK_MLDSA_N - params->tau + placed, j = s.block[next++];
        if (!lk_declassified(lk_barrier(i - j) >> 31, "SampleInBall: which candidates are rejected "
                                                      "is independent of the challenge")) {
            insert(&s.c, i, j, 0u - (s.signs[placed / 32] >> placed % 32 & 1));
            placed++;
        }
    }
    for (unsigned word = 0; word < LK_MLDSA_N / 32; word++) {
        uint32_t nonzero = s.c.nonzero[word], negative = s.c.negative[word];
#pragma GCC unroll 4
        for (unsigned j = 0; j < 32; j++, nonzero >>= 1, negative >>= 1) {
            out->coeffs[32 * word + j] = (int32_t)(nonzero & 1) - 2 * (int32_t)(negative & 1);
        }
    }
    LK_WIPE(s);
}
