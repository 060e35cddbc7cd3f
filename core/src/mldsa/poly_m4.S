@ Products in the NTT domain, and the norm check; poly.c has the twins.
#include "mldsa/field_m4.inc"

out   .req r0
left  .req r1
right .req r2
q     .req r12
qinv  .req lr

@ Two coefficients: r4 and r5 come from left, r6 and r7 from right. Stack: 32 bytes.
.macro products name, product
function \name
    push.w {r4-r10, lr}
    load_modulus
    add.w r10, out, #1024
1:  .rept 4
    ldr r4, [left], #4
    ldr r5, [left], #4
    ldr r6, [right], #4
    ldr r7, [right], #4
    \product
    .endr
    cmp out, r10
    bne 1b
    pop.w {r4-r10, pc}
end_function \name
.endm

.macro two_products
    times r4, r4, r6, r8, r6
    times r5, r5, r7, r9, r7
    str r4, [out], #4
    str r5, [out], #4
.endm

.macro add_product low, x, y
    asr.w r3, \low, #31
    smlal \low, r3, \x, \y
    montgomery \low, r3, \x
    str r3, [out], #4
.endm

.macro two_added_products
    ldr.w r8, [out]
    ldr.w r9, [out, #4]
    add_product r8, r4, r6
    add_product r9, r5, r7
.endm

    products lk_mldsa_multiply_m4, two_products
    products lk_mldsa_multiply_add_m4, two_added_products

@ Four sums of 64 bits in r4 to r11 go down the vectors together, so r0, r3, r12 and lr carry the
@ factors. Stack: 56 bytes, with the following at sp.
#define LEFT_END 0
#define REWIND 4
#define OUT 8
#define OUT_END 12

.macro four_terms operation
    ldr.w r0, [left]
    ldr.w r3, [left, #4]
    ldr.w r12, [right]
    ldr.w lr, [right, #4]
    \operation r4, r5, r0, r12
    \operation r6, r7, r3, lr
    ldr.w r0, [left, #8]
    ldr.w r3, [left, #12]
    ldr.w r12, [right, #8]
    ldr.w lr, [right, #12]
    \operation r8, r9, r0, r12
    \operation r10, r11, r3, lr
    add.w left, left, #1024
    add.w right, right, #1024
.endm

function lk_mldsa_dot_m4
    push.w {r3-r11, lr}
    lsl.w r5, r3, #10
    add.w r4, left, r5
    sub.w r5, r5, #16
    mov.w r6, out
    add.w r7, out, #1024
    push.w {r4-r7}
1:  four_terms smull
2:  four_terms smlal
    ldr r0, [sp, #LEFT_END]
    cmp left, r0
    blo 2b
    .balign 4
    load_modulus
    montgomery r4, r5, r3
    montgomery r6, r7, r3
    montgomery r8, r9, r3
    montgomery r10, r11, r3
    ldr r3, [sp, #REWIND]
    ldr r4, [sp, #OUT]
    ldr r6, [sp, #OUT_END]
    stmia.w r4!, {r5, r7, r9, r11}
    adds r0, #16
    str r0, [sp, #LEFT_END]
    str r4, [sp, #OUT]
    subs left, left, r3
    subs right, right, r3
    cmp r4, r6
    bne 1b
    add sp, #16
    pop.w {r3-r11, pc}
end_function lk_mldsa_dot_m4

values .req r0
most   .req r1
signs  .req r2
t      .req r3

@ Stack: 32 bytes.
function lk_mldsa_reaches_m4
    push.w {r4-r10, lr}
    mov32 q, LK_MLDSA_Q
    mov.w lr, #1 << 9               @ smmulr by it rounds value / 2^23
    add.w r10, values, #1024
    subs most, #1
    movs signs, #0
1:  .rept 2
    ldm.w values, {r4-r7}
    .irp value, r4, r5, r6, r7
    smmulr t, \value, lr
    mls \value, t, q, \value
    subs t, most, \value
    orrs signs, t
    adds t, most, \value
    orrs signs, t
    str \value, [values], #4
    .endr
    .endr
    cmp values, r10
    bne 1b
    lsrs r0, signs, #31
    pop.w {r4-r10, pc}
end_function lk_mldsa_reaches_m4
