/* Included first by every assembly file: #include "common/asm.inc" */
#ifndef LK_ASM_INC
#define LK_ASM_INC

#include "config.h"

    .syntax unified
    .thumb

/* Each symbol has a section of its own, so that --gc-sections drops what firmware does not use. */
.macro local_function name
    .section .text.\name, "ax", %progbits
    .balign 4
    .type \name, %function
    .thumb_func
\name:
.endm

.macro function name
    .global \name
    local_function \name
.endm

.macro end_function name
    .ltorg
    .size \name, . - \name
.endm

.macro table name
    .section .rodata.\name, "a", %progbits
    .balign 4
    .type \name, %object
\name:
.endm

.macro end_table name
    .size \name, . - \name
.endm

/* A 32-bit constant or address, without a literal pool. */
.macro mov32 register, value
    movw \register, #:lower16:\value
    movt \register, #:upper16:\value
.endm

#endif
