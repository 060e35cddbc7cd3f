/* ML-KEM (FIPS 203, sections 6 and 7). */
#include "lk_mlkem.h"

#include <string.h>

#include "common/ct.h"
#include "common/declassify.h"
#include "common/protection.h"
#include "keccak/sha3.h"
#include "mlkem/encode.h"
#include "mlkem/pke.h"

/* A secret key is s, the public key, its hash and z. */
#define PUBLIC_KEY_OFFSET(set) (LK_MLKEM_PUBLIC_KEY_BYTES(set) - 32)
#define HASH_OFFSET(set) (LK_MLKEM_SECRET_KEY_BYTES(set) - 64)
#define Z_OFFSET(set) (LK_MLKEM_SECRET_KEY_BYTES(set) - 32)

static bool is_known(lk_mlkem_set set) {
    return set == LK_MLKEM_512 || set == LK_MLKEM_768 || set == LK_MLKEM_1024;
}

static lk_status begin(lk_mlkem_context *context, lk_mlkem_set set, lk_ntt_protection protection) {
    if (!lk_ntt_protection_valid(protection)) {
        return LK_ERROR_ARGUMENT;
    }
    context->rank = set / 256;
    context->eta1 = set == LK_MLKEM_512 ? 3 : 2;
    context->u_bits = set == LK_MLKEM_1024 ? 11 : 10;
    context->v_bits = set == LK_MLKEM_1024 ? 5 : 4;
    context->protection = protection;
    return protection == LK_NTT_PLAIN ? LK_OK : lk_random_begin(&context->watch);
}

/* Uses `given`, or draws the bytes if there are none. */
static lk_status copy_or_draw(uint8_t *out, const uint8_t *given, size_t bytes) {
    if (given == NULL) {
        return lk_random_bytes(out, bytes);
    }
    memcpy(out, given, bytes);
    return LK_OK;
}

static lk_status keygen(lk_mlkem_set set, lk_ntt_protection protection, uint8_t *public_key,
                        uint8_t *secret_key, const uint8_t *given_seed) {
    if (!is_known(set)) {
        return LK_ERROR_ARGUMENT;
    }
    const size_t public_key_bytes = LK_MLKEM_PUBLIC_KEY_BYTES(set);
    uint8_t seed[LK_MLKEM_SEED_BYTES];
    lk_mlkem_context context;
    lk_status status = begin(&context, set, protection);
    if (status == LK_OK) {
        status = copy_or_draw(seed, given_seed, sizeof seed);
    }
    if (status == LK_OK) {
        status = lk_mlkem_pke_keygen(&context, public_key, secret_key, seed);
    }
    if (status == LK_OK) {
        memcpy(secret_key + PUBLIC_KEY_OFFSET(set), public_key, public_key_bytes);
        lk_sha3_256(secret_key + HASH_OFFSET(set), public_key, public_key_bytes);
        memcpy(secret_key + Z_OFFSET(set), seed + 32, 32);
    } else {
        lk_wipe(public_key, public_key_bytes);
        lk_wipe(secret_key, LK_MLKEM_SECRET_KEY_BYTES(set));
    }
    LK_WIPE(seed);
    return status;
}

lk_status lk_mlkem_keygen(lk_mlkem_set set, lk_ntt_protection protection, uint8_t *public_key,
                          uint8_t *secret_key) {
    return keygen(set, protection, public_key, secret_key, NULL);
}

lk_status lk_mlkem_keygen_from_seed(lk_mlkem_set set, lk_ntt_protection protection,
                                    uint8_t *public_key, uint8_t *secret_key,
                                    const uint8_t seed[LK_MLKEM_SEED_BYTES]) {
    return keygen(set, protection, public_key, secret_key, seed);
}

static lk_status check_public_key(lk_mlkem_set set, const uint8_t *public_key, size_t bytes) {
    if (bytes != LK_MLKEM_PUBLIC_KEY_BYTES(set)) {
        return LK_ERROR_ARGUMENT;
    }
    for (size_t offset = 0; offset + 32 < bytes; offset += LK_MLKEM_POLY_BYTES) {
        if (!lk_mlkem_is_canonical(public_key + offset)) {
            return LK_ERROR_KEY;
        }
    }
    return LK_OK;
}

/* G takes the first two of these to the last two. */
typedef struct {
    uint8_t message[32], key_hash[32];
    uint8_t shared_key[32], coins[32];
} derivation;

static lk_status derive_and_encrypt(const lk_mlkem_context *context, derivation *secrets,
                                    lk_mlkem_sink *sink, const uint8_t *public_key) {
    uint8_t *bytes = (uint8_t *)secrets;
    lk_sha3_512(bytes + offsetof(derivation, shared_key), bytes, offsetof(derivation, shared_key));
    return lk_mlkem_pke_encrypt(context, sink, public_key, secrets->message, secrets->coins);
}

static lk_status encaps(lk_mlkem_set set, lk_ntt_protection protection, uint8_t *ciphertext,
                        uint8_t *shared_key, const uint8_t *public_key, size_t public_key_bytes,
                        const uint8_t *given_message) {
    if (!is_known(set)) {
        return LK_ERROR_ARGUMENT;
    }
    derivation secrets;
    lk_mlkem_context context;
    lk_status status = begin(&context, set, protection);
    if (status == LK_OK) {
        status = check_public_key(set, public_key, public_key_bytes);
    }
    if (status == LK_OK) {
        status = copy_or_draw(secrets.message, given_message, sizeof secrets.message);
    }
    if (status == LK_OK) {
        lk_sha3_256(secrets.key_hash, public_key, public_key_bytes);
        lk_mlkem_sink sink = {ciphertext, NULL, 0};
        status = derive_and_encrypt(&context, &secrets, &sink, public_key);
    }
    if (status == LK_OK) {
        memcpy(shared_key, secrets.shared_key, LK_MLKEM_SHARED_KEY_BYTES);
    } else {
        lk_wipe(ciphertext, LK_MLKEM_CIPHERTEXT_BYTES(set));
        lk_wipe(shared_key, LK_MLKEM_SHARED_KEY_BYTES);
    }
    LK_WIPE(secrets);
    return status;
}

lk_status lk_mlkem_encaps(lk_mlkem_set set, lk_ntt_protection protection, uint8_t *ciphertext,
                          uint8_t shared_key[LK_MLKEM_SHARED_KEY_BYTES], const uint8_t *public_key,
                          size_t public_key_bytes) {
    return encaps(set, protection, ciphertext, shared_key, public_key, public_key_bytes, NULL);
}

lk_status lk_mlkem_encaps_internal(lk_mlkem_set set, lk_ntt_protection protection,
                                   uint8_t *ciphertext,
                                   uint8_t shared_key[LK_MLKEM_SHARED_KEY_BYTES],
                                   const uint8_t *public_key, size_t public_key_bytes,
                                   const uint8_t message[LK_MLKEM_MESSAGE_BYTES]) {
    return encaps(set, protection, ciphertext, shared_key, public_key, public_key_bytes, message);
}

/* Leaves the public key's hash in `hash`. */
static lk_status check_secret_key(lk_mlkem_set set, const uint8_t *secret_key, uint8_t hash[32]) {
    lk_sha3_256(hash, secret_key + PUBLIC_KEY_OFFSET(set), LK_MLKEM_PUBLIC_KEY_BYTES(set));
    uint32_t differs = lk_ct_differ(hash, secret_key + HASH_OFFSET(set), 32);
    return lk_declassified(differs, "the hash check reads only the public key and its hash")
               ? LK_ERROR_KEY
               : LK_OK;
}

/* J(z || c). Not inlined, so that its sponge is off the stack during the re-encryption. */
static LK_NOINLINE void rejection_key(uint8_t out[32], const uint8_t z[32],
                                      const uint8_t *ciphertext, size_t ciphertext_bytes) {
    lk_sponge sponge;
    lk_shake256_init(&sponge);
    lk_sponge_absorb(&sponge, z, 32);
    lk_sponge_absorb(&sponge, ciphertext, ciphertext_bytes);
    lk_sponge_finish(&sponge);
    lk_sponge_squeeze(&sponge, out, 32);
    LK_WIPE(sponge);
}

lk_status lk_mlkem_decaps(lk_mlkem_set set, lk_ntt_protection protection,
                          uint8_t shared_key[LK_MLKEM_SHARED_KEY_BYTES], const uint8_t *ciphertext,
                          size_t ciphertext_bytes, const uint8_t *secret_key,
                          size_t secret_key_bytes) {
    if (!is_known(set)) {
        return LK_ERROR_ARGUMENT;
    }
    derivation secrets;
    lk_mlkem_context context;
    lk_mlkem_sink sink = {NULL, ciphertext, 0};
    bool lengths_fit = ciphertext_bytes == LK_MLKEM_CIPHERTEXT_BYTES(set) &&
                       secret_key_bytes == LK_MLKEM_SECRET_KEY_BYTES(set);
    lk_status status = lengths_fit ? begin(&context, set, protection) : LK_ERROR_ARGUMENT;
    if (status == LK_OK) {
        status = check_secret_key(set, secret_key, secrets.key_hash);
    }
    if (status == LK_OK) {
        status = lk_mlkem_pke_decrypt(&context, secrets.message, secret_key, ciphertext);
    }
    if (status == LK_OK) {
        status = derive_and_encrypt(&context, &secrets, &sink, secret_key + PUBLIC_KEY_OFFSET(set));
    }
    if (status == LK_OK) {
        /* The candidate is copied over the rejection key, so a skipped copy rejects. */
        rejection_key(shared_key, secret_key + Z_OFFSET(set), ciphertext, ciphertext_bytes);
        lk_ct_copy_if(~sink.differs, shared_key, secrets.shared_key, LK_MLKEM_SHARED_KEY_BYTES);
    } else {
        lk_wipe(shared_key, LK_MLKEM_SHARED_KEY_BYTES);
    }
    LK_WIPE(secrets);
    LK_WIPE(sink);
    return status;
}
