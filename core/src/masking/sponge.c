#include "keccak/sha3.h"
#include "masking/keccak.h"

#define SHAKE_SUFFIX 0x1f
#define SHA3_SUFFIX 0x06

static void init(lk_sec_sponge *sponge, unsigned shares, unsigned rate, uint8_t suffix) {
    sponge->shares = shares;
    sponge->rate = rate;
    sponge->position = 0;
    sponge->suffix = suffix;
    lk_sec_sponge_wipe(sponge);
}

static uint8_t *cursor(lk_sec_sponge *sponge, unsigned share) {
    return (uint8_t *)(sponge->state + share * LK_KECCAK_WORDS) + sponge->position;
}

/* How many of `wanted` bytes this block has room for, after a permutation if it had none. */
static size_t make_room(lk_sec_sponge *sponge, size_t wanted) {
    if (sponge->position == sponge->rate) {
        lk_sec_keccak(sponge->state, sponge->shares);
        sponge->position = 0;
    }
    size_t room = sponge->rate - sponge->position;
    return wanted < room ? wanted : room;
}

static void absorb(lk_sec_sponge *sponge, const uint8_t *in, size_t stride, size_t bytes,
                   unsigned shares) {
    for (size_t done = 0, part; done < bytes; done += part, sponge->position += (unsigned)part) {
        part = make_room(sponge, bytes - done);
        for (unsigned i = 0; i < shares; i++) {
            lk_share_xor_bytes(cursor(sponge, i), cursor(sponge, i), in + i * stride + done, part);
        }
    }
}

void lk_sec_shake128_init(lk_sec_sponge *sponge, unsigned shares) {
    init(sponge, shares, LK_SHAKE128_RATE, SHAKE_SUFFIX);
}

void lk_sec_shake256_init(lk_sec_sponge *sponge, unsigned shares) {
    init(sponge, shares, LK_SHAKE256_RATE, SHAKE_SUFFIX);
}

void lk_sec_sha3_256_init(lk_sec_sponge *sponge, unsigned shares) {
    init(sponge, shares, LK_SHA3_256_RATE, SHA3_SUFFIX);
}

void lk_sec_sha3_512_init(lk_sec_sponge *sponge, unsigned shares) {
    init(sponge, shares, LK_SHA3_512_RATE, SHA3_SUFFIX);
}

void lk_sec_sponge_absorb(lk_sec_sponge *sponge, const void *in, size_t stride, size_t bytes) {
    absorb(sponge, in, stride, bytes, sponge->shares);
}

void lk_sec_sponge_absorb_public(lk_sec_sponge *sponge, const void *in, size_t bytes) {
    absorb(sponge, in, 0, bytes, 1);
}

void lk_sec_sponge_finish(lk_sec_sponge *sponge) {
    static const uint8_t last_bit = 0x80;
    lk_sec_sponge_absorb_public(sponge, &sponge->suffix, 1);
    sponge->position = sponge->rate - 1;
    lk_sec_sponge_absorb_public(sponge, &last_bit, 1);
}

void lk_sec_sponge_squeeze(lk_sec_sponge *sponge, void *out, size_t stride, size_t bytes) {
    for (size_t done = 0, part; done < bytes; done += part, sponge->position += (unsigned)part) {
        part = make_room(sponge, bytes - done);
        for (unsigned i = 0; i < sponge->shares; i++) {
            lk_share_copy_bytes((uint8_t *)out + i * stride + done, cursor(sponge, i), part);
        }
    }
}

void lk_sec_sponge_wipe(lk_sec_sponge *sponge) {
    lk_share_zero(sponge->state, sponge->shares * LK_KECCAK_WORDS);
}
