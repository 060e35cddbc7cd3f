/* Entry points to one attempt and to single steps. Like the scheme, they only pass addresses. */
#include <string.h>

#include "../experiments/power_of_two/attempt.h"
#include "../experiments/power_of_two/parts.h"
#include "../experiments/power_of_two/ring.h"

/* The set-up, and one attempt with a given y. */
lk_status attempt_once(uint8_t *signature, const uint8_t *message, const uint8_t *open_key,
                       uint32_t *secret, uint32_t *y, unsigned shares) {
    lk_pow2_signer signer;
    memset(signature, 0, LK_POW2_SIGNATURE_BYTES);
    lk_status status = lk_pow2_signer_start(&signer, message, 32, open_key, secret, shares);
    return status == LK_OK ? lk_pow2_attempt(signature, &signer, y) : status;
}

void multiply(uint32_t *out, const uint32_t *factor, const uint32_t *x, unsigned shares) {
    memset(out, 0, shares * N * sizeof *out);
    for (unsigned i = 0; i < shares; i++) {
        lk_pow2_multiply_add(out + i * N, factor, x + i * N);
    }
}

void sample(uint32_t *x, uint32_t bound, size_t count, unsigned shares) {
    lk_pow2_parts_for(shares)->sample(x, count, bound, shares);
}

void high_bits(uint32_t *high, const uint32_t *x, size_t count, unsigned shares) {
    lk_pow2_parts_for(shares)->high_bits(high, x, count, shares);
}

bool low_bits_within(const uint32_t *x, size_t count, unsigned shares) {
    return lk_pow2_parts_for(shares)->within(x, count, W0_BITS, GAMMA2 - BETA, shares);
}

void hints(uint32_t *shift, const uint32_t *x, size_t count, unsigned shares) {
    lk_pow2_parts_for(shares)->hints(shift, x, count, shares);
}
