@ Decompose; rounding.c has the twin. Stack: 36 bytes.
#include "mldsa/field_m4.inc"

highs      .req r0
values     .req r1
high       .req r2
t          .req r3
step       .req r8
largest    .req r9
multiplier .req r10
half       .req r11
q          .req r12
last       .req lr

function lk_mldsa_decompose_m4
    push.w {r4-r11, lr}
    ldm.w r2, {step, largest, multiplier}
    mov32 q, LK_MLDSA_Q
    mov.w half, #1 << 15
    add.w last, values, #1024
1:  ldm.w values, {r4-r7}
    .irp value, r4, r5, r6, r7
    and.w t, q, \value, asr #31
    adds \value, t
    smmla high, \value, multiplier, half
    lsrs high, #16
    mls \value, high, step, \value
    sub.w t, largest, high          @ negative where the high part wraps
    bic.w high, high, t, asr #31
    str high, [highs], #4
    add.w \value, \value, t, asr #31
    str \value, [values], #4
    .endr
    cmp values, last
    bne 1b
    pop.w {r4-r11, pc}
end_function lk_mldsa_decompose_m4
