@ The inner loop of ExpandA; sample.c has the twin. Its input is public. Stack: 16 bytes.
#include "mldsa/field_m4.inc"

out   .req r0
bytes .req r1
count .req r2
q     .req r7
start .req r12

.macro keep_if_below_q candidate
    cmp \candidate, q
    it lo
    strlo \candidate, [out], #4
.endm

function lk_mldsa_keep_below_q_m4
    push {r4-r7}
    mov start, out
    mov32 q, LK_MLDSA_Q
    b 2f
    .balign 4
1:  ldr r3, [bytes], #12            @ four candidates in three words
    ldr r4, [bytes, #-8]
    ldr r5, [bytes, #-4]
    ubfx r6, r3, #0, #23
    keep_if_below_q r6
    lsrs r3, #24
    bfi r3, r4, #8, #15
    keep_if_below_q r3
    lsrs r4, #16
    bfi r4, r5, #16, #7
    keep_if_below_q r4
    ubfx r5, r5, #8, #23
    keep_if_below_q r5
2:  subs count, #4
    bhs 1b
    sub r0, out, start
    lsrs r0, #2
    pop {r4-r7}
    bx lr
end_function lk_mldsa_keep_below_q_m4
