/* What the kernels for one layer of a transform share. Each comes in three flavours: forward,
 * inverse, and scaled (the inverse's last layer). The including file names x, y, w, t and zetas. */
#include "mldsa/field_m4.inc"

@ \first and y in; \first and \second out. w and t are lost, and so is y unless it is \second.
.macro butterfly flavour, second=y, twiddle=w, first=x
    .ifc \flavour, forward
    times w, y, \twiddle, t, y
    subs \second, \first, w
    adds \first, \first, w
    .else
    subs t, y, \first
    adds \first, \first, y
    times \second, t, \twiddle, t, w
    .endif
    .ifc \flavour, scaled
    mov32 w, LK_MLDSA_FINAL_FACTOR
    times \first, \first, w, t, w
    .endif
.endm

@ Forward, the twiddle of group g is zetas[g]; else it is zetas[-1 - g].
.macro point_at_twiddles flavour, log_len
    .ifc \flavour, forward
    mov32 zetas, (lk_mldsa_zetas + (512 >> \log_len))
    .endif
    .ifc \flavour, inverse
    mov32 zetas, (lk_mldsa_zetas + (1024 >> \log_len))
    .endif
    .ifc \flavour, scaled
    mov32 zetas, (lk_mldsa_zetas + 4) @ entry 0 holds the last twiddle times the final factor
    .endif
.endm
