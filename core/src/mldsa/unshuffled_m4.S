@ ntt_ordered_m4.S and ordered_m4.S in sequence, scheduled with the same care; unshuffled.c has the
@ twins. Stack: 36 bytes.
#include "mldsa/layer_m4.inc"

here      .req r0
last      .req r1
group_end .req r2
x         .req r3
y         .req r4
w         .req r5
t         .req r6
pending   .req r7
twiddle   .req r8
q         .req r9
qinv      .req r10
zetas     .req r11
other_x   .req r12

.macro next_twiddle flavour, register
    .ifc \flavour, forward
    ldr \register, [zetas], #4
    .else
    ldr \register, [zetas, #-4]!
    .endif
.endm

@ Four butterflies, which span several groups in the two shortest layers. Results wait to be
@ stored after the next loads, where that costs least.
.macro four flavour, log_len
    .set len, 4 << \log_len
    .irp i, 0, 1, 2, 3
    .set offset, 4 * (\i + (\i >> \log_len << \log_len))
    .if \log_len < 2 && (\i % (1 << \log_len)) == 0
    next_twiddle \flavour, twiddle
    .endif
    .if \i % 2
    ldr other_x, [here, #offset]
    .else
    ldr x, [here, #offset]
    .endif
    ldr y, [here, #offset + len]
    .if \i > 0
    str pending, [here, #before + len]
    .endif
    .if \i % 2
    str x, [here, #before]
    butterfly \flavour, pending, twiddle, other_x
    .else
    .if \i > 0
    str other_x, [here, #before]
    .endif
    butterfly \flavour, pending, twiddle
    .endif
    .set before, offset
    .endr
    str pending, [here, #before + len]
    str other_x, [here, #before]
.endm

.macro layer flavour, log_len
    point_at_twiddles \flavour, \log_len
    .if \log_len < 3
    .balign 4
1:
    .if \log_len == 2
    next_twiddle \flavour, twiddle
    .endif
    four \flavour, \log_len
    adds here, #32
    .else
1:  next_twiddle \flavour, twiddle
    add.w group_end, here, #4 << \log_len
    .balign 4
2:  four \flavour, \log_len
    adds here, #16
    cmp here, group_end
    bne 2b
    add.w here, here, #4 << \log_len
    .endif
    cmp here, last
    bne 1b
    sub.w here, here, #1024
.endm

.macro begin name
function \name
    push.w {r4-r11, lr}
    load_modulus
    add.w last, here, #1024
.endm

    begin lk_mldsa_layered_ntt_m4
    .irp log_len, 7, 6, 5, 4, 3, 2, 1, 0
    layer forward, \log_len
    .endr
    pop.w {r4-r11, pc}
end_function lk_mldsa_layered_ntt_m4

    begin lk_mldsa_layered_intt_m4
    .irp log_len, 0, 1, 2, 3, 4, 5, 6
    layer inverse, \log_len
    .endr
    layer scaled, 7
    pop.w {r4-r11, pc}
end_function lk_mldsa_layered_intt_m4

out   .req r0
left  .req r1
right .req r2

@ A reduction leaves the low word, t, zero for the next sum.
.macro accumulate number, sum, before
    ldr \sum, [out, #4 * \number]
    ldr x, [left], #4
    ldr y, [right], #4
    .if \number > 0
    str \before, [out, #4 * \number - 4]
    .endif
    smlal t, \sum, x, y
    montgomery t, \sum, x
.endm

function lk_mldsa_accumulate_m4
    push.w {r4-r11, lr}
    load_modulus
    add.w r11, out, #1024
    movs t, #0
    .balign 4
1:  .irp pair, 0, 2, 4, 6
    accumulate \pair, r5, r7
    accumulate (\pair + 1), r7, r5
    .endr
    str r7, [out, #28]
    adds out, #32
    cmp out, r11
    bne 1b
    pop.w {r4-r11, pc}
end_function lk_mldsa_accumulate_m4
