#include "mldsa/pack.h"

#include <string.h>

#include "common/bytes.h"

/* A stored field is offset + sign * coefficient. 256 fields fill a whole number of words. */

static uint8_t *pack(uint8_t *out, const lk_mldsa_poly *poly, unsigned bits, int32_t offset,
                     int32_t sign) {
    uint32_t word = 0;
    unsigned used = 0;
#pragma GCC unroll 4
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        uint32_t field = (uint32_t)(offset + sign * poly->coeffs[j]);
        word |= field << used;
        used += bits;
        if (used >= 32) {
            lk_store32(out, word);
            out += 4;
            used -= 32;
            word = field >> (bits - used);
        }
    }
    return out;
}

static const uint8_t *unpack(lk_mldsa_poly *poly, const uint8_t *in, unsigned bits, int32_t offset,
                             int32_t sign) {
    const uint32_t mask = (1u << bits) - 1;
    uint32_t word = 0;
    unsigned left = 0;
#pragma GCC unroll 4
    for (unsigned j = 0; j < LK_MLDSA_N; j++) {
        uint32_t field = word;
        if (left < bits) {
            word = lk_load32(in);
            in += 4;
            field |= word << left;
            word >>= bits - left;
            left += 32;
        } else {
            word >>= bits;
        }
        left -= bits;
        poly->coeffs[j] = offset + sign * (int32_t)(field & mask);
    }
    return in;
}

uint8_t *lk_mldsa_pack(uint8_t *out, const lk_mldsa_poly *poly, unsigned bits) {
    return pack(out, poly, bits, 0, 1);
}

const uint8_t *lk_mldsa_unpack(lk_mldsa_poly *poly, const uint8_t *in, unsigned bits) {
    return unpack(poly, in, bits, 0, 1);
}

uint8_t *lk_mldsa_pack_signed(uint8_t *out, const lk_mldsa_poly *poly, unsigned bits, int32_t top) {
    return pack(out, poly, bits, top, -1);
}

const uint8_t *lk_mldsa_unpack_signed(lk_mldsa_poly *poly, const uint8_t *in, unsigned bits,
                                      int32_t top) {
    return unpack(poly, in, bits, top, -1);
}

void lk_mldsa_pack_hints(const lk_mldsa_params *params, uint8_t *out, const lk_mldsa_hints *hints) {
    memset(out, 0, params->omega);
    unsigned count = 0;
    for (unsigned i = 0; i < params->k; i++) {
        for (unsigned start = 0; start < LK_MLDSA_N; start += 32) {
            for (uint32_t word = hints[i].words[start / 32]; word != 0; word &= word - 1) {
                out[count++] = (uint8_t)(start + (unsigned)__builtin_ctz(word));
            }
        }
        out[params->omega + i] = (uint8_t)count;
    }
}

bool lk_mldsa_unpack_hints(const lk_mldsa_params *params, lk_mldsa_hints *hints,
                           const uint8_t *in) {
    unsigned next = 0;
    for (unsigned i = 0; i < params->k; i++) {
        unsigned first = next, end = in[params->omega + i];
        if (end < first || end > params->omega) {
            return false;
        }
        hints[i] = (lk_mldsa_hints){0};
        for (; next < end; next++) {
            if (next > first && in[next] <= in[next - 1]) {
                return false;
            }
            hints[i].words[in[next] / 32] |= 1u << in[next] % 32;
        }
    }
    for (; next < params->omega; next++) {
        if (in[next] != 0) {
            return false;
        }
    }
    return true;
}
