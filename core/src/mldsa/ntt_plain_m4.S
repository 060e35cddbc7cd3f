@ The unprotected transforms; ntt_plain.c has their twins and explains the schedule.
@ Eight coefficients stay in registers through two or three layers.
@ Stack: 44 bytes. [sp] ends the inner loop and [sp, #4] the outer one.
#include "mldsa/field_m4.inc"

poly     .req r0
schedule .req r1
q        .req r2
t        .req r3
x0       .req r4
x1       .req r5
x2       .req r6
x3       .req r7
x4       .req r8
x5       .req r9
x6       .req r10
x7       .req r11
zeta     .req r12
quotient .req lr

.macro twiddle index
    ldrd zeta, quotient, [schedule, #8 * (\index)]
.endm

@ (a, b) = (a + b zeta, a - b zeta). The additions ride on the multiplications.
.macro ct a, b
    smmulr t, \b, quotient
    mls \b, \b, zeta, \a
    mla \b, t, q, \b
    rsb \a, \b, \a, lsl #1
.endm

.macro scale a
    smmulr t, \a, quotient
    mul \a, \a, zeta
    mls \a, t, q, \a
.endm

@ (a, b) = (a + b, (b - a) zeta)
.macro gs a, b
    sub.w \b, \b, \a
    add.w \a, \b, \a, lsl #1
    scale \b
.endm

.macro pairs butterfly, a, b, more:vararg
    \butterfly \a, \b
    .ifnb \more
    pairs \butterfly, \more
    .endif
.endm

@ Moves x1 to x7; x0 is at offset 0. Even registers are `stride` bytes apart from the next even
@ one, and each odd one lies `odd` bytes after its even neighbour.
.macro upper_seven op, stride, odd
    \op x1, [poly, #\odd]
    \op x2, [poly, #\stride]
    \op x3, [poly, #\stride + \odd]
    \op x4, [poly, #2 * \stride]
    \op x5, [poly, #2 * \stride + \odd]
    \op x6, [poly, #3 * \stride]
    \op x7, [poly, #3 * \stride + \odd]
.endm

.macro load stride, odd
    ldr.w x0, [poly]
    upper_seven ldr.w, \stride, \odd
.endm

@ Stores, advances by `step` bytes, and branches to `again` until the inner loop ends.
.macro store_and_loop stride, odd, step, again
    ldr.w t, [sp]
    upper_seven str.w, \stride, \odd
    str x0, [poly], #\step
    cmp.w poly, t
    bne.w \again
.endm

.macro loop_ends slot, bytes
    add.w t, poly, #\bytes
    str.w t, [sp, #\slot]
.endm

.macro next_block schedule_step, again
    add.w poly, poly, #256 - 32
    add.w schedule, schedule, #\schedule_step
    ldr.w t, [sp, #4]
    cmp.w poly, t
    bne.w \again
.endm

.macro three_forward_layers
    twiddle 0
    pairs ct, x0, x4, x1, x5, x2, x6, x3, x7
    twiddle 1
    pairs ct, x0, x2, x1, x3
    twiddle 2
    pairs ct, x4, x6, x5, x7
    twiddle 3
    ct x0, x1
    twiddle 4
    ct x2, x3
    twiddle 5
    ct x4, x5
    twiddle 6
    ct x6, x7
.endm

.macro three_inverse_layers
    twiddle -1
    gs x0, x1
    twiddle -2
    gs x2, x3
    twiddle -3
    gs x4, x5
    twiddle -4
    gs x6, x7
    twiddle -5
    pairs gs, x0, x2, x1, x3
    twiddle -6
    pairs gs, x4, x6, x5, x7
    twiddle -7
    pairs gs, x0, x4, x1, x5, x2, x6, x3, x7
.endm

function lk_mldsa_ntt_plain_m4
    push.w {r2-r11, lr}
    mov32 q, LK_MLDSA_Q
    mov32 schedule, (lk_mldsa_schedule + 8 * LK_MLDSA_SCHEDULE_START)

    loop_ends 0, 256
1:  load 256, 4                     @ two neighbouring columns of four
    twiddle 0
    pairs ct, x0, x4, x1, x5, x2, x6, x3, x7
    twiddle 1
    pairs ct, x0, x2, x1, x3
    twiddle 2
    pairs ct, x4, x6, x5, x7
    store_and_loop 256, 4, 8, 1b
    sub.w poly, poly, #256
    add.w schedule, schedule, #8 * 3

    loop_ends 4, 1024
2:  loop_ends 0, 32
3:  load 64, 32
    three_forward_layers
    store_and_loop 64, 32, 4, 3b
    next_block 8 * 7, 2b
    sub.w poly, poly, #1024

    loop_ends 0, 1024
4:  load 8, 4
    three_forward_layers
    add.w schedule, schedule, #8 * 7
    store_and_loop 8, 4, 32, 4b
    pop.w {r2-r11, pc}
end_function lk_mldsa_ntt_plain_m4

function lk_mldsa_intt_plain_m4
    push.w {r2-r11, lr}
    mov32 q, LK_MLDSA_Q
    mov32 schedule, (lk_mldsa_schedule + 8 * (LK_MLDSA_SCHEDULE_START + 255))

    loop_ends 0, 1024
1:  load 8, 4
    three_inverse_layers
    sub.w schedule, schedule, #8 * 7
    store_and_loop 8, 4, 32, 1b
    sub.w poly, poly, #1024

    loop_ends 4, 1024
2:  loop_ends 0, 32
3:  load 64, 32
    three_inverse_layers
    store_and_loop 64, 32, 4, 3b
    next_block -8 * 7, 2b
    sub.w poly, poly, #1024

    loop_ends 0, 256
4:  load 256, 4
    twiddle -1
    pairs gs, x0, x2, x1, x3
    twiddle -2
    pairs gs, x4, x6, x5, x7
    twiddle -4                      @ the last twiddle times the final factor
    pairs gs, x0, x4, x1, x5, x2, x6, x3, x7
    twiddle -5                      @ the final factor
    .irp sum, x0, x1, x2, x3
    scale \sum
    .endr
    store_and_loop 256, 4, 8, 4b
    pop.w {r2-r11, pc}
end_function lk_mldsa_intt_plain_m4
