/* Bytes to and from bit-interleaved lanes.
 *
 * Bit i of a lane has the index (word, b4, b3, b2, b1, b0), and belongs at (b0, word, b4, ..., b1).
 * Exchanging the word bit with each other index bit in turn, from b4 down, rotates it there. Each
 * exchange is its own inverse, so the reverse order undoes it. */
#include "common/asm.inc"

low  .req r3
high .req r12
t    .req lr

/* Trades the bits `mask << distance` of `low` for the bits `mask` of `high`. */
.macro exchange distance, mask
    eor.w t, high, low, lsr #\distance
    and.w t, t, #\mask
    eor.w high, high, t
    eor.w low, low, t, lsl #\distance
.endm

/* void lk_keccak_xor_lanes_m4(uint64_t *lanes, const void *in, size_t count) */
function lk_keccak_xor_lanes_m4
    push {r4, r5, lr}
    cbz r2, 2f
1:  ldr.w high, [r1, #4]
    ldr.w t, [r1], #8
    ldr r4, [r0]
    ldr r5, [r0, #4]
    pkhbt low, t, high, lsl #16
    pkhtb high, high, t, asr #16
    exchange 8, 0x00ff00ff
    exchange 4, 0x0f0f0f0f
    exchange 2, 0x33333333
    exchange 1, 0x55555555
    eors r4, low
    eor.w r5, high
    str r5, [r0, #4]
    str.w r4, [r0], #8
    subs r2, #1
    bne 1b
2:  pop {r4, r5, pc}
end_function lk_keccak_xor_lanes_m4

/* void lk_keccak_read_lanes_m4(const uint64_t *lanes, void *out, size_t count) */
function lk_keccak_read_lanes_m4
    push {lr}
    cbz r2, 2f
1:  ldr.w high, [r0, #4]
    ldr.w low, [r0], #8
    exchange 1, 0x55555555
    exchange 2, 0x33333333
    exchange 4, 0x0f0f0f0f
    exchange 8, 0x00ff00ff
    pkhtb t, high, low, asr #16
    pkhbt low, low, high, lsl #16
    str.w t, [r1, #4]
    str.w low, [r1], #8
    subs r2, #1
    bne 1b
2:  pop {pc}
end_function lk_keccak_read_lanes_m4
