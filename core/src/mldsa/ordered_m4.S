@ Products, the norm check and Decompose in a given order; ordered.c has the twins.
@ Stack: at most 40 bytes.
#include "mldsa/field_m4.inc"

out   .req r0
left  .req r1
right .req r2
order .req r3
index .req r4
x     .req r5
y     .req r6
low   .req r7
q     .req r12
qinv  .req lr
@ Steps take turns with r8 and r9 for the address of their result, and r10 and r11 for the result.
@ It is stored after the next step's loads, where that is free.

.macro multiply result
    smull low, \result, x, y
.endm

.macro multiply_add result
    asr.w \result, low, #31
    smlal low, \result, x, y
.endm

@ The reduction before has left `low` zero.
.macro accumulate result
    smlal low, \result, x, y
.endm

.macro step product, number, place, result, place_before, result_before
    add.w \place, out, index, lsl #2
    ldr.w x, [left, index, lsl #2]
    ldr.w y, [right, index, lsl #2]
    .ifc \product, multiply_add
    ldr.w low, [\place]
    .endif
    .ifc \product, accumulate
    ldr.w \result, [\place]
    .endif
    .if \number < 7
    ldrb index, [order], #1
    .else
    ldr.w index, [sp]               @ the end of the order
    .endif
    .if \number > 0
    str.w \result_before, [\place_before]
    .endif
    \product \result
    montgomery low, \result, x
.endm

.macro kernel product
function lk_mldsa_ordered_\product\()_m4
    add.w r12, order, #LK_MLDSA_N
    push.w {r4-r11, lr}
    push.w {r12}
    load_modulus
    movs low, #0
    .balign 4
1:  ldrb index, [order], #1
    .irp pair, 0, 2, 4, 6
    step \product, \pair, r8, r10, r9, r11
    step \product, (\pair + 1), r9, r11, r8, r10
    .endr
    str.w r11, [r9]
    cmp order, index
    bne 1b
    pop.w {r3-r11, pc}
end_function lk_mldsa_ordered_\product\()_m4
.endm

    kernel multiply
    kernel multiply_add
    kernel accumulate

@ The norm check keeps `order`, `index` and the turns of r8 to r11.
values .req r0
most   .req r1
last   .req r2
signs  .req r5
t      .req r6

.macro fetch number, place, value, place_before, value_before
    add.w \place, values, index, lsl #2
    ldr.w \value, [values, index, lsl #2]
    .if \number < 7
    ldrb index, [order], #1
    .endif
    .if \number > 0
    str.w \value_before, [\place_before]
    .endif
.endm

.macro compare number, place, value, place_before, value_before
    fetch \number, \place, \value, \place_before, \value_before
    smmulr t, \value, lr
    mls \value, t, q, \value
    sub.w t, most, \value
    orrs signs, t
    add.w t, most, \value
    orrs signs, t
.endm

function lk_mldsa_ordered_reaches_m4
    push.w {r4-r11, lr}
    mov order, r2
    add.w last, order, #LK_MLDSA_N
    mov32 q, LK_MLDSA_Q
    mov.w lr, #1 << 9               @ smmulr by it rounds value / 2^23
    subs most, #1
    movs signs, #0
    .balign 4
1:  ldrb index, [order], #1
    .irp pair, 0, 2, 4, 6
    compare \pair, r8, r10, r9, r11
    compare (\pair + 1), r9, r11, r8, r10
    .endr
    str.w r11, [r9]
    cmp order, last
    bne 1b
    lsrs r0, signs, #31
    pop.w {r4-r11, pc}
end_function lk_mldsa_ordered_reaches_m4

@ Decompose has too many constants for that, and stores at once.
highs      .req r0
lows       .req r1
high       .req r5
value      .req r7
width      .req r8                  @ the rounding's step
largest    .req r9
multiplier .req r10
half       .req r11
next_index .req lr

.macro decompose j, next, more
    ldr.w value, [lows, \j, lsl #2]
    .if \more
    ldrb \next, [order], #1
    .endif
    and.w t, q, value, asr #31
    adds value, t
    smmla high, value, multiplier, half
    lsrs high, #16
    mls value, high, width, value
    sub.w t, largest, high          @ negative where the high part wraps
    bic.w high, high, t, asr #31
    add.w value, value, t, asr #31
    str.w high, [highs, \j, lsl #2]
    str.w value, [lows, \j, lsl #2]
.endm

function lk_mldsa_ordered_decompose_m4
    push.w {r4-r11, lr}
    ldm.w r2, {width, largest, multiplier}
    mov32 q, LK_MLDSA_Q
    mov.w half, #1 << 15
    add.w last, order, #LK_MLDSA_N
    .balign 4
1:  ldrb index, [order], #1
    decompose index, next_index, 1
    decompose next_index, index, 1
    decompose index, next_index, 1
    decompose next_index, index, 0
    cmp order, last
    bne 1b
    pop.w {r4-r11, pc}
end_function lk_mldsa_ordered_decompose_m4
