/* Encodings (FIPS 204, section 7.1). A polynomial takes LK_MLDSA_PACKED_BYTES(bits) bytes, at any
 * alignment. Each function for a polynomial runs in constant time and returns the next address. */
#ifndef LK_MLDSA_PACK_H
#define LK_MLDSA_PACK_H

#include <stdbool.h>

#include "mldsa/rounding.h"

/* SimpleBitPack and SimpleBitUnpack: coefficients in [0, 2^bits). */
uint8_t *lk_mldsa_pack(uint8_t *out, const lk_mldsa_poly *poly, unsigned bits);
const uint8_t *lk_mldsa_unpack(lk_mldsa_poly *poly, const uint8_t *in, unsigned bits);

/* BitPack and BitUnpack: coefficients in (top - 2^bits, top], stored as their distance from top. */
uint8_t *lk_mldsa_pack_signed(uint8_t *out, const lk_mldsa_poly *poly, unsigned bits, int32_t top);
const uint8_t *lk_mldsa_unpack_signed(lk_mldsa_poly *poly, const uint8_t *in, unsigned bits,
                                      int32_t top);

/* HintBitPack, for k polynomials with at most omega hints in all. The hints must be public. */
void lk_mldsa_pack_hints(const lk_mldsa_params *params, uint8_t *out, const lk_mldsa_hints *hints);

/* HintBitUnpack. False unless the omega + k bytes are the one encoding of their hints. */
bool lk_mldsa_unpack_hints(const lk_mldsa_params *params, lk_mldsa_hints *hints, const uint8_t *in);

#endif
