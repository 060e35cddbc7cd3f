/* What every ML-DSA kernel shares. The including file names the registers q and qinv. */
#include "common/asm.inc"
#include "mldsa/field.h"

.macro load_modulus
    mov32 q, LK_MLDSA_Q
    mov32 qinv, LK_MLDSA_NEG_Q_INVERSE
.endm

@ high = (high:low) / 2^32 mod q
.macro montgomery low, high, spare
    mul \spare, \low, qinv
    smlal \low, \high, \spare, q
.endm

@ out = x * y / 2^32 mod q; spare may be y
.macro times out, x, y, low, spare
    smull \low, \out, \x, \y
    montgomery \low, \out, \spare
.endm
