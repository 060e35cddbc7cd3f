/* The cross term of a masked AND: out ^= (a & (other ^ random)) ^ (~a & random). */
#include "masking/hardening_m4.inc"

out_at    .req r0
a_at      .req r1
other_at  .req r2
random_at .req r3
end       .req r4 @ of the random words
a         .req r5
random    .req r6
sum       .req r7
other     .req r8 @ then ~a & random
term      .req r12
zero      .req lr

/* Any two of the intermediate values may reveal a & other, or worse, so no two meet anywhere. */
function lk_share_cross_into_m4
    push {r4-r8, lr}
    ldr end, [sp, #24]
    mov zero, #0
    str zero, [sp, #-4]!
    clear zero, term, other
    cbz end, 2f
    add end, random_at, end, lsl #2
1:  ldr other, [other_at], #4
    ldr random, [random_at], #4 @ LEAK(load bus): stands between the two share indices
    ldr a, [a_at], #4
    ldr sum, [out_at]
    ldr zero, [sp]              @ LEAK(load bus): the next load is of the other index again
    eor term, other, random
    clear zero, other
    and term, term, a
    cmp random_at, end          @ LEAK(operands, result): public, so it clears them too
    bic other, random, a
    clear zero
    eor term, term, other       @ random ^ (a & other), whole before it joins the sum
    clear zero, other
    eor sum, sum, term
    clear zero, term
    str sum, [out_at], #4
    bne 1b
2:  add sp, #4
    leave_nothing zero, sum, a, random
    pop {r4-r8, pc}
end_function lk_share_cross_into_m4
