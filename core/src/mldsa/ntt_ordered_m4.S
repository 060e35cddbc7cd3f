@ One layer of a transform, with its butterflies in a given order; ntt_shuffled.c has the twins.
@ Each length has a loop of its own, so that shifts and offsets are immediate. Stack: 36 bytes.
#include "mldsa/layer_m4.inc"

poly    .req r0
last    .req r1                     @ log_len on entry
order   .req r2
x       .req r3
y       .req r4
w       .req r5
t       .req r6
pending .req r7                     @ a store is free after a load, so this one waits for the next
index   .req r8
q       .req r9
qinv    .req r10
zetas   .req r11
even    .req r12                    @ butterflies take turns with these two for their address
odd     .req lr

@ here = the butterfly's first input, and w = its twiddle.
.macro locate flavour, log_len, here
    .if \log_len == 7
    add.w \here, poly, index, lsl #2
    .ifc \flavour, forward
    ldr w, [zetas]
    .else
    ldr w, [zetas, #-4]
    .endif
    .exitm
    .endif
    .ifc \flavour, forward
    .if \log_len == 0
    add.w \here, poly, index, lsl #3
    ldr.w w, [zetas, index, lsl #2]
    .exitm
    .endif
    lsr.w w, index, #\log_len
    add.w \here, poly, index, lsl #2
    add.w \here, \here, w, lsl #\log_len + 2
    .else
    mvn.w w, index, lsr #\log_len   @ -1 - group; poly is lowered to make up for the 1
    add.w \here, poly, index, lsl #2
    sub.w \here, \here, w, lsl #\log_len + 2
    .endif
    ldr.w w, [zetas, w, lsl #2]
.endm

.macro step flavour, log_len, number, here, before
    locate \flavour, \log_len, \here
    ldr.w x, [\here]
    ldr.w y, [\here, #4 << \log_len]
    .if \number < 3
    ldrb index, [order], #1
    .endif
    .if \number > 0
    str.w pending, [\before, #4 << \log_len]
    .endif
    butterfly \flavour, pending
    str.w x, [\here]
.endm

.macro layer flavour, log_len
.L\flavour\log_len:
    point_at_twiddles \flavour, \log_len
    .ifc \flavour, inverse
    sub.w poly, poly, #4 << \log_len
    .endif
    .balign 4
1:  ldrb index, [order], #1
    step \flavour, \log_len, 0, even, odd
    step \flavour, \log_len, 1, odd, even
    step \flavour, \log_len, 2, even, odd
    step \flavour, \log_len, 3, odd, even
    cmp order, last
    str.w pending, [odd, #4 << \log_len]
    bne 1b
    pop.w {r4-r11, pc}
.endm

.macro kernel flavour, lengths:vararg
function lk_mldsa_ordered_\flavour\()_m4
    push.w {r4-r11, lr}
    load_modulus
    mov t, last
    add.w last, order, #128
    .ifnc \flavour, scaled
    tbh [pc, t, lsl #1]
2:  .irp log_len, \lengths
    .hword (.L\flavour\log_len - 2b) / 2
    .endr
    .endif
    .irp log_len, \lengths
    layer \flavour, \log_len
    .endr
end_function lk_mldsa_ordered_\flavour\()_m4
.endm

    kernel forward, 0, 1, 2, 3, 4, 5, 6, 7
    kernel inverse, 0, 1, 2, 3, 4, 5, 6
    kernel scaled, 7
