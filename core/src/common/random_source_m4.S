/* The default lk_random_fill(): the STM32 RNG. Alone in its file, so that a program's own
 * definition keeps it out of the link. In assembly, so that no compiler moves a mask about. */
#include "common/asm.inc"

#define CR 0
#define SR 4
#define DR 8
#define RNGEN 0x04
#define DRDY 0x01
#define CLOCK_ERRORS 0x22 /* CECS, CEIS */
#define SEED_ERRORS 0x44  /* SECS, SEIS */
#define LK_ERROR_RANDOM -4

words .req r0
count .req r1
rng   .req r2
value .req r3 @ status and data take turns here, so that no word overwrites the one before it
polls .req r12

/* lk_status lk_random_fill(uint32_t *words, size_t count) */
    .weak lk_random_fill
local_function lk_random_fill
    ldr rng, =LK_STM32_RNG_ADDRESS
    cbz count, .Ldone
.Lnext:
    ldr value, [rng, #SR]
    cmp value, #DRDY            @ ready, and no error now or since the last word
    bne .Lwait
.Lready:
    ldr value, [rng, #DR]
    str value, [words], #4
    subs count, #1
    bne .Lnext
.Ldone:
    movs value, #0
    movs r0, #0
    bx lr

.Lwait:
    ldr value, [rng, #CR]
    tst value, #RNGEN
    bne 1f
    orr value, #RNGEN
    str value, [rng, #CR]
1:  ldr polls, =LK_STM32_RNG_POLLS
2:  ldr value, [rng, #SR]
    tst value, #CLOCK_ERRORS | SEED_ERRORS
    bne .Lrestart
    tst value, #DRDY
    bne .Lready
    subs polls, #1
    bne 2b

/* Recover as the reference manual says, so that a later operation can succeed. This one fails. */
.Lrestart:
    movs value, #0
    str value, [rng, #SR]
    ldr value, [rng, #CR]
    bic value, #RNGEN
    str value, [rng, #CR]
    ldr r0, [rng, #DR]          @ drops a word made from the bad seed
    orr value, #RNGEN
    str value, [rng, #CR]
    mov r0, #LK_ERROR_RANDOM
    bx lr
end_function lk_random_fill
