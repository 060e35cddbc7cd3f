/* The twins of the kernels in ntt_masked.c. Runs go two butterflies at a time. */
#include "mlkem/arithmetic.inc"

at        .req r0
exponents .req r1
distance  .req r2   @ in bytes
run_end   .req r3
x         .req r4
y         .req r5
t0        .req r6
t1        .req r7
w0        .req r8
w1        .req r9
w2        .req r10
w3        .req lr

#define POLY 0
#define POWERS 4
#define RUN 8 /* in bytes */

.macro enter
    push {r4-r11, lr}
    ldm r1, {r1, r3, r4, r5}
    lsls distance, r4, #1
    lsls r5, #1
    push {r0, r3, r5}
    load_modulus
.endm

.macro leave
    add sp, #12
    pop {r4-r11, pc}
.endm

.macro load_factors count, powers
    .irp i, 1, 2, 3
    .if \i < \count
    ldrb w\i, [exponents, #\i]
    .endif
    .endr
    ldrb w0, [exponents], #\count
    .irp i, 1, 2, 3, 0
    .if \i < \count
    ldr w\i, [\powers, w\i, lsl #2]
    .endif
    .endr
.endm

/* At the end of a group, skips its second half. Leaves C set at the end of the layer. */
.macro next_run poly
    sub t0, at, \poly
    and t1, t0, distance
    add at, t1
    add t0, t1
    cmp t0, #2 * LK_MLKEM_N
.endm

/* `butterflies` works in place on the pairs x and y. */
.macro layer_of_pairs factors, butterflies
    .balign 4
1:  ldr t0, [sp, #POWERS]
    ldr run_end, [sp, #RUN]
    load_factors \factors, t0
    add run_end, at
    .balign 4
2:  ldr x, [at]
    ldr y, [at, distance]
    \butterflies
    str y, [at, distance]
    str x, [at], #4
    cmp at, run_end
    bne 2b
    ldr t0, [sp, #POLY]
    next_run t0
    blo 1b
    leave
.endm

.macro forward_butterflies
    times_pair x, x, w0, t0
    times_pair t0, y, w1, t0
    usub16 y, x, t0
    uadd16 x, x, t0
.endm

.macro inverse_butterflies
    usub16 t0, x, y
    uadd16 x, x, y
    times_pair y, t0, w1, y
    times_pair x, x, w0, t0
.endm

.macro general_butterflies
    smulwb t0, w0, x
    smlawb t0, w1, y, t0
    smulwt t1, w0, x
    smlawt t1, w1, y, t1
    finish_pair t0, t0, t1
    smulwb t1, w2, x
    smlawb t1, w3, y, t1
    smulwt x, w2, x
    smlawt x, w3, y, x
    finish_pair y, t1, x
    mov x, t0
.endm

function lk_mlkem_masked_forward_m4
    enter
    layer_of_pairs 2, forward_butterflies
end_function lk_mlkem_masked_forward_m4

function lk_mlkem_masked_inverse_m4
    enter
    layer_of_pairs 2, inverse_butterflies
end_function lk_mlkem_masked_inverse_m4

powers .req run_end

.macro single_butterfly
    load_factors 4, powers
    ldrh x, [at]
    ldrh y, [at, distance]
    smulwb t0, w0, x
    smlawb t0, w1, y, t0
    smulwb t1, w2, x
    smlawb t1, w3, y, t1
    smlabb t0, t0, q, bias
    smlabb t1, t1, q, bias
    asrs t0, #16
    asrs t1, #16
    strh t0, [at]
    strh t1, [at, distance]
    adds at, #2
.endm

function lk_mlkem_masked_general_m4
    enter
    cmp r5, #2
    beq 3f
    layer_of_pairs 4, general_butterflies

    .balign 4
3:  single_butterfly
    single_butterfly            @ a group has an even number of them
    ldr t0, [sp, #POLY]
    next_run t0
    blo 3b
    leave
end_function lk_mlkem_masked_general_m4
