"""What the builders share: an instruction's surroundings, and the rules for refusing it."""

from typing import Any

from leakline.isa.instruction import (
    ALWAYS,
    FLAG_C,
    FLAG_GE,
    FLAG_N,
    FLAG_Q,
    FLAG_V,
    FLAG_Z,
    PC,
    SP,
    Form,
    Instruction,
    Op,
    Shift,
)

WORD = 0xFFFF_FFFF

CARRY = 1 << FLAG_C
NZ = 1 << FLAG_N | 1 << FLAG_Z
NZCV = NZ | CARRY | 1 << FLAG_V
Q = 1 << FLAG_Q
GE = 1 << FLAG_GE
BRANCHES = 1 << PC

SHIFTS = (Shift.LSL, Shift.LSR, Shift.ASR, Shift.ROR)


class Refused(Exception):
    """The reason why an encoding has no row."""


def require(predictable: object) -> None:
    if not predictable:
        raise Refused("Arm leaves this encoding undefined or unpredictable")


def require_general(*registers: int | None) -> None:
    if SP in registers or PC in registers:
        raise Refused("Arm leaves this use of SP or PC unpredictable")


def unless_pc(register: int) -> int | None:
    """Many encodings put 15 where an operand is absent."""
    return None if register == PC else register


def immediate_shift(kind: int, amount: int) -> tuple[Shift, int]:
    if amount:
        return SHIFTS[kind], amount
    return ((Shift.NONE, 0), (Shift.LSR, 32), (Shift.ASR, 32), (Shift.RRX, 1))[kind]


class Site:
    """Where an instruction stands: its address, its size and its place in an IT block."""

    __slots__ = ("address", "condition", "in_it", "may_branch", "size")

    def __init__(self, address: int, size: int, it_state: int) -> None:
        self.address = address
        self.size = size
        self.in_it = it_state & 15 != 0
        self.condition = it_state >> 4 if self.in_it else ALWAYS
        self.may_branch = it_state & 7 == 0

    def require_outside_it(self) -> None:
        if self.in_it:
            raise Refused("it is unpredictable inside an IT block")

    def row(
        self,
        op: Op,
        form: Form,
        *,
        rd: int | None = None,
        rd_hi: int | None = None,
        rn: int | None = None,
        rm: int | None = None,
        ra: int | None = None,
        ra_hi: int | None = None,
        imm: int = 0,
        reads: int = 0,
        writes: int = 0,
        condition: int | None = None,
        sets_flags: bool = False,
        **details: Any,
    ) -> Instruction:
        """The named registers are added to `reads` and `writes`."""
        for source in (rn, rm, ra, ra_hi):
            if source is not None:
                reads |= 1 << source
        for destination in (rd, rd_hi):
            if destination is not None:
                writes |= 1 << destination
        if not self.may_branch and writes & BRANCHES:
            raise Refused("a branch is unpredictable before the end of its IT block")
        if condition is None:
            condition = self.condition
        # By position, because keywords would add a tenth to the time of decoding.
        head = (self.address, self.size, op, form, reads, writes, condition, self.in_it, sets_flags)
        return Instruction(*head, rd, rd_hi, rn, rm, ra, ra_hi, imm & WORD, **details)
