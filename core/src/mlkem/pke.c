#include "mlkem/pke.h"

#include <string.h>

#include "common/ct.h"
#include "common/declassify.h"
#include "keccak/sha3.h"
#include "mlkem/encode.h"
#include "mlkem/ntt.h"
#include "mlkem/poly.h"
#include "mlkem/sample.h"

#define MAX_RANK 4
#define ETA2 2

typedef struct {
    lk_mlkem_poly vector[MAX_RANK]; /* s or y, transformed */
    lk_mlkem_poly sum;
    lk_mlkem_uniform scratch;
    uint8_t seeds[64]; /* rho, and in key generation sigma */
} workspace;

static lk_status randomness_status(const lk_mlkem_context *context) {
    return context->protection == LK_NTT_PLAIN ? LK_OK : lk_random_check(&context->watch);
}

static lk_status sample_transformed(const lk_mlkem_context *context, lk_mlkem_poly *out,
                                    const uint8_t seed[32], unsigned nonce) {
    lk_mlkem_sample_noise(out, seed, nonce, context->eta1);
    lk_mlkem_ntt(context->protection, out);
    return randomness_status(context);
}

static lk_status sample_vector(const lk_mlkem_context *context, workspace *work,
                               const uint8_t seed[32]) {
    lk_status status = LK_OK;
    for (unsigned i = 0; i < context->rank && status == LK_OK; i++) {
        status = sample_transformed(context, &work->vector[i], seed, i);
    }
    return status;
}

/* sum = row `row` of the matrix, or of its transpose, times the vector. */
static void multiply_row(workspace *work, unsigned rank, unsigned row, bool transposed) {
    LK_WIPE(work->sum);
    for (unsigned i = 0; i < rank; i++) {
        lk_mlkem_sample_uniform(&work->scratch, work->seeds, transposed ? row : i,
                                transposed ? i : row);
        lk_mlkem_multiply_add(&work->sum, &work->scratch.poly, &work->vector[i]);
    }
    lk_mlkem_scale(&work->sum, LK_MLKEM_FACTOR_PRODUCT);
}

/* sum = an encoded vector times the vector. */
static void multiply_encoded(workspace *work, unsigned rank, const uint8_t *encoded) {
    LK_WIPE(work->sum);
    for (unsigned i = 0; i < rank; i++) {
        lk_mlkem_decode(&work->scratch.poly, encoded + i * LK_MLKEM_POLY_BYTES);
        lk_mlkem_multiply_add(&work->sum, &work->scratch.poly, &work->vector[i]);
    }
    lk_mlkem_scale(&work->sum, LK_MLKEM_FACTOR_PRODUCT);
}

static lk_status generate(const lk_mlkem_context *context, workspace *work, uint8_t *public_key,
                          uint8_t *secret_key, const uint8_t d[32]) {
    const unsigned rank = context->rank;
    const uint8_t *sigma = work->seeds + 32;
    memcpy(work->seeds, d, 32);
    work->seeds[32] = (uint8_t)rank;
    lk_sha3_512(work->seeds, work->seeds, 33);
    lk_declassify(work->seeds, 32, "rho is part of the public key");
    memcpy(public_key + rank * LK_MLKEM_POLY_BYTES, work->seeds, 32);

    lk_status status = sample_vector(context, work, sigma);
    for (unsigned i = 0; i < rank && status == LK_OK; i++) {
        multiply_row(work, rank, i, false);
        status = sample_transformed(context, &work->scratch.poly, sigma, rank + i);
        lk_mlkem_add(&work->sum, &work->scratch.poly);
        lk_mlkem_encode(public_key + i * LK_MLKEM_POLY_BYTES, &work->sum);
        lk_mlkem_encode(secret_key + i * LK_MLKEM_POLY_BYTES, &work->vector[i]);
    }
    return status;
}

lk_status lk_mlkem_pke_keygen(const lk_mlkem_context *context, uint8_t *public_key,
                              uint8_t *secret_key, const uint8_t d[32]) {
    workspace work;
    lk_status status = generate(context, &work, public_key, secret_key, d);
    LK_WIPE(work);
    return status;
}

/* sum = inverse NTT(sum) + noise */
static lk_status invert_and_blur(const lk_mlkem_context *context, workspace *work,
                                 const uint8_t coins[32], unsigned nonce) {
    lk_mlkem_intt(context->protection, &work->sum);
    lk_mlkem_sample_noise(&work->scratch.poly, coins, nonce, ETA2);
    lk_mlkem_add(&work->sum, &work->scratch.poly);
    return randomness_status(context);
}

static void emit_sum(lk_mlkem_sink *sink, workspace *work, unsigned offset, unsigned bits) {
    if (sink->out != NULL) {
        lk_mlkem_compress(sink->out + offset, &work->sum, bits);
    } else {
        uint8_t *piece = (uint8_t *)&work->scratch;
        lk_mlkem_compress(piece, &work->sum, bits);
        sink->differs |= lk_ct_differ(piece, sink->expected + offset, 32 * bits);
    }
}

static lk_status encrypt(const lk_mlkem_context *context, workspace *work, lk_mlkem_sink *sink,
                         const uint8_t *public_key, const uint8_t message[32],
                         const uint8_t coins[32]) {
    const unsigned rank = context->rank, u_bytes = 32 * context->u_bits;
    memcpy(work->seeds, public_key + rank * LK_MLKEM_POLY_BYTES, 32);
    lk_declassify(work->seeds, 32, "rho is part of the public key");

    lk_status status = sample_vector(context, work, coins);
    for (unsigned i = 0; i < rank && status == LK_OK; i++) {
        multiply_row(work, rank, i, true);
        status = invert_and_blur(context, work, coins, rank + i);
        emit_sum(sink, work, i * u_bytes, context->u_bits);
    }
    if (status != LK_OK) {
        return status;
    }
    multiply_encoded(work, rank, public_key);
    status = invert_and_blur(context, work, coins, 2 * rank);
    lk_mlkem_decompress(&work->scratch.poly, message, 1);
    lk_mlkem_add(&work->sum, &work->scratch.poly);
    emit_sum(sink, work, rank * u_bytes, context->v_bits);
    return status;
}

lk_status lk_mlkem_pke_encrypt(const lk_mlkem_context *context, lk_mlkem_sink *sink,
                               const uint8_t *public_key, const uint8_t message[32],
                               const uint8_t coins[32]) {
    workspace work;
    lk_status status = encrypt(context, &work, sink, public_key, message, coins);
    LK_WIPE(work);
    return status;
}

lk_status lk_mlkem_pke_decrypt(const lk_mlkem_context *context, uint8_t message[32],
                               const uint8_t *secret_key, const uint8_t *ciphertext) {
    const unsigned rank = context->rank, u_bytes = 32 * context->u_bits;
    workspace work;
    for (unsigned i = 0; i < rank; i++) {
        lk_mlkem_decompress(&work.vector[i], ciphertext + i * u_bytes, context->u_bits);
        LK_KERNEL(lk_mlkem_ntt_plain)(&work.vector[i]); /* u is public */
    }
    multiply_encoded(&work, rank, secret_key);
    lk_mlkem_intt(context->protection, &work.sum);

    /* s u - v has the same one-bit compression as v - s u: it asks only how far from zero it is. */
    lk_mlkem_decompress(&work.scratch.poly, ciphertext + rank * u_bytes, context->v_bits);
    lk_mlkem_scale(&work.scratch.poly, 0u - LK_MLKEM_FACTOR_ONE);
    lk_mlkem_add(&work.sum, &work.scratch.poly);
    lk_mlkem_compress(message, &work.sum, 1);
    LK_WIPE(work.sum);
    LK_WIPE(work.scratch);
    return randomness_status(context);
}
