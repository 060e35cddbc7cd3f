#include "keccak/sha3.h"

#include "common/ct.h"

#define LANE_BYTES 8u
#define SHA3_SUFFIX 0x06
#define SHAKE_SUFFIX 0x1f

static void init(lk_sponge *sponge, uint16_t rate, uint16_t suffix) {
    LK_WIPE(sponge->state);
    sponge->position = 0;
    sponge->rate = rate;
    sponge->suffix = suffix;
}

void lk_shake128_init(lk_sponge *sponge) {
    init(sponge, LK_SHAKE128_RATE, SHAKE_SUFFIX);
}

void lk_shake256_init(lk_sponge *sponge) {
    init(sponge, LK_SHAKE256_RATE, SHAKE_SUFFIX);
}

void lk_sha3_256_init(lk_sponge *sponge) {
    init(sponge, LK_SHA3_256_RATE, SHA3_SUFFIX);
}

void lk_sha3_512_init(lk_sponge *sponge) {
    init(sponge, LK_SHA3_512_RATE, SHA3_SUFFIX);
}

LK_INLINE size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

typedef union {
    volatile uint64_t whole; /* volatile, so that clearing it is a wipe */
    uint8_t bytes[LANE_BYTES];
} lane_buffer;

/* Up to the end of one lane. */
static void xor_part(lk_sponge *sponge, size_t position, const uint8_t *in, size_t bytes) {
    lane_buffer lane = {0};
    for (size_t i = 0; i < bytes; i++) {
        lane.bytes[position % LANE_BYTES + i] = in[i];
    }
    lk_keccak_xor_lanes(&sponge->state.lanes[position / LANE_BYTES], lane.bytes, 1);
    lane.whole = 0;
}

static void read_part(const lk_sponge *sponge, size_t position, uint8_t *out, size_t bytes) {
    lane_buffer lane;
    lk_keccak_read_lanes(&sponge->state.lanes[position / LANE_BYTES], lane.bytes, 1);
    for (size_t i = 0; i < bytes; i++) {
        out[i] = lane.bytes[position % LANE_BYTES + i];
    }
    lane.whole = 0;
}

void lk_sponge_absorb(lk_sponge *sponge, const void *in, size_t bytes) {
    const uint8_t *next = in;
    size_t position = sponge->position;
    while (bytes > 0) {
        size_t step;
        if (position % LANE_BYTES == 0 && bytes >= LANE_BYTES) {
            size_t lanes = smaller(bytes, sponge->rate - position) / LANE_BYTES;
            lk_keccak_xor_lanes(&sponge->state.lanes[position / LANE_BYTES], next, lanes);
            step = lanes * LANE_BYTES;
        } else {
            step = smaller(bytes, LANE_BYTES - position % LANE_BYTES);
            xor_part(sponge, position, next, step);
        }
        next += step;
        bytes -= step;
        position += step;
        if (position == sponge->rate) {
            lk_keccak_permute(&sponge->state);
            position = 0;
        }
    }
    sponge->position = (uint32_t)position;
}

void lk_sponge_finish(lk_sponge *sponge) {
    uint8_t suffix = (uint8_t)sponge->suffix;
    xor_part(sponge, sponge->position, &suffix, 1);
    /* A lane's last bit is the top bit of its second word, interleaved or not. */
    sponge->state.words[sponge->rate / 4 - 1] ^= 0x80000000u;
    sponge->position = sponge->rate;
}

void lk_sponge_squeeze(lk_sponge *sponge, void *out, size_t bytes) {
    uint8_t *next = out;
    size_t position = sponge->position;
    while (bytes > 0) {
        if (position == sponge->rate) {
            lk_keccak_permute(&sponge->state);
            position = 0;
        }
        size_t step;
        if (position % LANE_BYTES == 0 && bytes >= LANE_BYTES) {
            size_t lanes = smaller(bytes, sponge->rate - position) / LANE_BYTES;
            lk_keccak_read_lanes(&sponge->state.lanes[position / LANE_BYTES], next, lanes);
            step = lanes * LANE_BYTES;
        } else {
            step = smaller(bytes, LANE_BYTES - position % LANE_BYTES);
            read_part(sponge, position, next, step);
        }
        next += step;
        bytes -= step;
        position += step;
    }
    sponge->position = (uint32_t)position;
}

static void hash(void (*start)(lk_sponge *), void *out, size_t out_bytes, const void *in,
                 size_t in_bytes) {
    lk_sponge sponge;
    start(&sponge);
    lk_sponge_absorb(&sponge, in, in_bytes);
    lk_sponge_finish(&sponge);
    lk_sponge_squeeze(&sponge, out, out_bytes);
    LK_WIPE(sponge);
}

void lk_shake128(void *out, size_t out_bytes, const void *in, size_t in_bytes) {
    hash(lk_shake128_init, out, out_bytes, in, in_bytes);
}

void lk_shake256(void *out, size_t out_bytes, const void *in, size_t in_bytes) {
    hash(lk_shake256_init, out, out_bytes, in, in_bytes);
}

void lk_sha3_256(uint8_t out[32], const void *in, size_t in_bytes) {
    hash(lk_sha3_256_init, out, 32, in, in_bytes);
}

void lk_sha3_512(uint8_t out[64], const void *in, size_t in_bytes) {
    hash(lk_sha3_512_init, out, 64, in, in_bytes);
}
