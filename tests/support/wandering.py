"""A routine that takes the engines everywhere: retries, calls, shuffled addresses, a public value
and one leak. It is a body for leakage_bench."""

BODY = """
    ldr r7, =0x50060808
    movs r6, #6
1:  bl draw_small
    and r3, r3, #12
    str r8, [r0, r3]
    ldr r3, [r7]
    tst r3, #7
    beq 4f
2:  cmp r3, r9
    it hi
    ldrhhi r3, [r2, #3]
    subs r6, #1
    bne 1b
    str r10, [r0, #16]
    mov r3, r11
verdict:
    tst r3, #1
    bne 3f
    eor r3, r10, r11
3:  eor r3, r4, r5 @ leak
    b 5f
4:  ldr r3, [r7]
    b 2b
5:
"""
HELPERS = """
    .thumb_func
draw_small:
    ldr r3, [r7]
    lsrs r3, #28
    cmp r3, #11
    bhs draw_small
    bx lr
"""
PUBLIC = 'declassify = [{ at = "verdict", in_register = "r3", type = "u32", reason = "a test" }]'
DETAILS = {"helpers": HELPERS, "top": PUBLIC}


def essence(result):
    """All of a gate's result that must not depend on how it was computed."""
    return result.model_dump(exclude={"engine", "engine_reason", "seconds"})
