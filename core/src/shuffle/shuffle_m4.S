/* The twin of lk_shuffle_follow_c. A batch jumps into a run of unrolled steps, as many steps
 * before its end as it has draws. */
#include "common/asm.inc"
#include "shuffle/plans.h"

next      .req r0   @ &order[i]
batch     .req r1
words     .req r2
i_even    .req r3   @ steps take i from these two in turn, so that each can count early
i_odd     .req r4
chosen    .req r5
moved     .req r6
draws     .req r7
word      .req r8
product   .req r9
threshold .req r10
step_size .req r11
steps_end .req r12
mask      .req lr   @ group - 1, or
order     .req lr   @ the start of the only group

/* word * (placed + 1) is word * placed + word; its high half lands on the group's address. */
.macro step whole, i, i_next
.if \whole
    mov chosen, order
    umlal word, chosen, word, \i
.else
    and moved, \i, mask
    subs chosen, next, moved
    umlal word, chosen, word, moved
.endif
    adds \i_next, \i, #1
    ldrb moved, [chosen]
    strb moved, [next], #1
    strb \i, [chosen]
.endm

.macro follow whole, bytes_per_step
    adr steps_end, 2f + 1
    mov step_size, #\bytes_per_step
    b 2f
    .balign 4
1:
.rept LK_SHUFFLE_MAX_DRAWS / 2
    step \whole, i_even, i_odd
    step \whole, i_odd, i_even
.endr
    .org 1b + LK_SHUFFLE_MAX_DRAWS * \bytes_per_step    @ refuses longer steps
2:  ldm batch!, {draws, product, threshold}
    cbz draws, 5f
    ldr word, [words]
    str product, [words], #4
3:  mul moved, word, product
    cmp moved, threshold
    blo 4f
    mov i_odd, i_even
    mls chosen, draws, step_size, steps_end
    bx chosen
4:  push {r0-r3, r12, lr}
    bl lk_random_word
    mov word, r0
    pop {r0-r3, r12, lr}
    b 3b
5:  pop {r3-r11, pc}
.endm

function lk_shuffle_follow_m4
    push {r3-r11, lr}
    sub mask, r3, #1
    movs i_even, #0
    cmp mask, #127
    blo .Lgroups
    mov order, next
    follow whole=1, bytes_per_step=16
.Lgroups:
    follow whole=0, bytes_per_step=20
end_function lk_shuffle_follow_m4
