"""Logic, addition, moves, shifts, bit fields, extension and reversal."""

from leakline.isa.encodings.pattern import Group
from leakline.isa.encodings.site import (
    CARRY,
    NZ,
    NZCV,
    SHIFTS,
    WORD,
    Site,
    immediate_shift,
    require,
    require_general,
    unless_pc,
)
from leakline.isa.instruction import PC, SP, Form, Instruction, Op, Shift

encoding = Group()

_ADDITIONS = (Op.ADD, Op.SUB, Op.RSB, Op.ADC, Op.SBC)
_WITH_CARRY = (Op.ADC, Op.SBC)
_ADD_OR_SUB = (Op.ADD, Op.SUB)
_COMPARISONS = (Op.SUB, Op.ADD, Op.AND, Op.EOR)
_WIDE_OPS = {
    0b0000: Op.AND,
    0b0001: Op.BIC,
    0b0010: Op.ORR,
    0b0011: Op.ORN,
    0b0100: Op.EOR,
    0b1000: Op.ADD,
    0b1010: Op.ADC,
    0b1011: Op.SBC,
    0b1101: Op.SUB,
    0b1110: Op.RSB,
}
_WIDE_MOVES = {0b0010: Op.MOV, 0b0011: Op.MVN}


def _alu(
    site: Site,
    op: Op,
    sets_flags: bool,
    rd: int | None,
    rn: int | None,
    rm: int | None,
    imm: int = 0,
    shift: Shift = Shift.NONE,
    amount: int = 0,
    rotated: bool = False,
) -> Instruction:
    if rm is None:
        form = Form.NO_SOURCE if rn is None else Form.REGISTER_IMMEDIATE
    else:
        form = Form.ONE_SOURCE if rn is None else Form.TWO_REGISTERS
    logical_flags = sets_flags and op not in _ADDITIONS
    if logical_flags:
        writes = NZ | CARRY if amount or rotated else NZ
    else:
        writes = NZCV if sets_flags else 0
    return site.row(
        op,
        form,
        rd=rd,
        rn=rn,
        rm=rm,
        imm=imm,
        reads=CARRY if op in _WITH_CARRY or shift is Shift.RRX else 0,
        writes=writes,
        sets_flags=sets_flags,
        imm_carry=logical_flags and rotated,
        shift=shift,
        amount=amount,
    )


@encoding("000 00 amount:5 rm:3 rd:3", kind=0)
@encoding("000 01 amount:5 rm:3 rd:3", kind=1)
@encoding("000 10 amount:5 rm:3 rd:3", kind=2)
def narrow_shift(site: Site, kind: int, amount: int, rm: int, rd: int) -> Instruction:
    if kind == amount == 0:
        site.require_outside_it()
    return _alu(site, Op.MOV, not site.in_it, rd, None, rm, 0, *immediate_shift(kind, amount))


@encoding("0001100 rm:3 rn:3 rd:3", op=Op.ADD)
@encoding("0001101 rm:3 rn:3 rd:3", op=Op.SUB)
@encoding("0001110 imm:3 rn:3 rd:3", op=Op.ADD)
@encoding("0001111 imm:3 rn:3 rd:3", op=Op.SUB)
@encoding("00100 rd:3 imm:8", op=Op.MOV)
@encoding("010000 1001 rn:3 rd:3", op=Op.RSB)
@encoding("010000 1111 rm:3 rd:3", op=Op.MVN)
def narrow(
    site: Site, op: Op, rd: int, rn: int | None = None, rm: int | None = None, imm: int = 0
) -> Instruction:
    return _alu(site, op, not site.in_it, rd, rn, rm, imm)


@encoding("00110 rdn:3 imm:8", op=Op.ADD)
@encoding("00111 rdn:3 imm:8", op=Op.SUB)
@encoding("010000 0000 rm:3 rdn:3", op=Op.AND)
@encoding("010000 0001 rm:3 rdn:3", op=Op.EOR)
@encoding("010000 0101 rm:3 rdn:3", op=Op.ADC)
@encoding("010000 0110 rm:3 rdn:3", op=Op.SBC)
@encoding("010000 1100 rm:3 rdn:3", op=Op.ORR)
@encoding("010000 1110 rm:3 rdn:3", op=Op.BIC)
def narrow_in_place(
    site: Site, op: Op, rdn: int, rm: int | None = None, imm: int = 0
) -> Instruction:
    return _alu(site, op, not site.in_it, rdn, rdn, rm, imm)


@encoding("00101 rn:3 imm:8", op=Op.SUB)
@encoding("010000 1000 rm:3 rn:3", op=Op.AND)
@encoding("010000 1010 rm:3 rn:3", op=Op.SUB)
@encoding("010000 1011 rm:3 rn:3", op=Op.ADD)
def narrow_compare(site: Site, op: Op, rn: int, rm: int | None = None, imm: int = 0) -> Instruction:
    return _alu(site, op, True, None, rn, rm, imm)


@encoding("01000100 rdn rm:4 rdn:3")
def add_high(site: Site, rdn: int, rm: int) -> Instruction:
    require(rdn != PC or rm != PC)
    if rm == SP:  # Arm defines this one as `add rd, sp, rd`
        return _alu(site, Op.ADD, False, rdn, SP, rdn)
    return _alu(site, Op.ADD, False, rdn, rdn, rm)


@encoding("01000101 rn rm:4 rn:3")
def compare_high(site: Site, rn: int, rm: int) -> Instruction:
    require(8 <= max(rn, rm) < PC)
    return _alu(site, Op.SUB, True, None, rn, rm)


@encoding("01000110 rd rm:4 rd:3")
def move_high(site: Site, rd: int, rm: int) -> Instruction:
    return _alu(site, Op.MOV, False, rd, None, rm)


@encoding("10100 rd:3 words:8", op=Op.ADD, rn=PC)
@encoding("10101 rd:3 words:8", op=Op.ADD, rn=SP)
@encoding("10110000 0 words:7", op=Op.ADD, rn=SP, rd=SP)
@encoding("10110000 1 words:7", op=Op.SUB, rn=SP, rd=SP)
def add_words(site: Site, op: Op, rd: int, rn: int, words: int) -> Instruction:
    return add_plain(site, op, rd, rn, 4 * words)


@encoding("11110 imm 100000 rn:4 0 imm:3 rd:4 imm:8", op=Op.ADD)
@encoding("11110 imm 101010 rn:4 0 imm:3 rd:4 imm:8", op=Op.SUB)
def add_plain(site: Site, op: Op, rd: int, rn: int, imm: int) -> Instruction:
    if not rd == rn == SP:
        require_general(rd)
    if rn == PC:
        target = (site.address + 4 & ~3) + (imm if op is Op.ADD else -imm)
        return _alu(site, Op.MOV, False, rd, None, None, target)
    return _alu(site, op, False, rd, rn, None, imm)


def _wide_operands(code: int, s: int, rd: int, rn: int) -> tuple[Op, int | None, int | None]:
    """PC as the first operand makes a move, and as the destination a comparison."""
    if rn == PC:
        require(code in _WIDE_MOVES)
        require_general(rd)
        return _WIDE_MOVES[code], rd, None
    require(code in _WIDE_OPS)
    op = _WIDE_OPS[code]
    destination = None if s and rd == PC and op in _COMPARISONS else rd
    if rn == SP and op in _ADD_OR_SUB:
        require(destination != PC)
    else:
        require_general(destination, rn)
    return op, destination, rn


@encoding("1110101 code:4 s rn:4 0 amount:3 rd:4 amount:2 kind:2 rm:4")
def wide_register(
    site: Site, code: int, s: int, rn: int, rd: int, amount: int, kind: int, rm: int
) -> Instruction:
    op, destination, first = _wide_operands(code, s, rd, rn)
    require_general(rm)
    if rd == SP:
        require(kind == 0 and amount <= 3)
    return _alu(site, op, bool(s), destination, first, rm, 0, *immediate_shift(kind, amount))


@encoding("1110101 0010 0 1111 0 000 rd:4 00 00 rm:4")
def wide_move(site: Site, rd: int, rm: int) -> Instruction:
    require(PC not in (rd, rm) and not rd == rm == SP)
    return _alu(site, Op.MOV, False, rd, None, rm)


@encoding("11110 mode 0 code:4 s rn:4 0 mode:3 rd:4 byte:8")
def wide_immediate(
    site: Site, mode: int, code: int, s: int, rn: int, rd: int, byte: int
) -> Instruction:
    op, destination, first = _wide_operands(code, s, rd, rn)
    if mode < 4:
        require(byte or not mode)
        imm = byte * (1, 0x0001_0001, 0x0100_0100, 0x0101_0101)[mode]
    else:
        rotation = mode << 1 | byte >> 7
        imm = (byte | 0x80) << 32 - rotation & WORD
    return _alu(site, op, bool(s), destination, first, None, imm, rotated=mode >= 4)


@encoding("11110 i 100100 top:4 0 low:3 rd:4 low:8", op=Op.MOV)
@encoding("11110 i 101100 top:4 0 low:3 rd:4 low:8", op=Op.MOVT)
def move_halfword(site: Site, op: Op, top: int, i: int, low: int, rd: int) -> Instruction:
    require_general(rd)
    imm = top << 12 | i << 11 | low
    if op is Op.MOVT:
        return site.row(op, Form.MODIFY, rd=rd, rn=rd, imm=imm)
    return site.row(op, Form.NO_SOURCE, rd=rd, imm=imm)


@encoding("010000 0010 by:3 rdn:3", kind=0)
@encoding("010000 0011 by:3 rdn:3", kind=1)
@encoding("010000 0100 by:3 rdn:3", kind=2)
@encoding("010000 0111 by:3 rdn:3", kind=3)
def narrow_shift_by_register(site: Site, kind: int, by: int, rdn: int) -> Instruction:
    return shift_by_register(site, kind, not site.in_it, rdn, rdn, by)


@encoding("111110100 kind:2 s value:4 1111 rd:4 0000 by:4")
def shift_by_register(site: Site, kind: int, s: int, value: int, rd: int, by: int) -> Instruction:
    require_general(rd, value, by)
    return site.row(
        Op.SHIFT,
        Form.SHIFT_BY_REGISTER,
        rd=rd,
        rn=by,
        rm=value,
        reads=CARRY if s else 0,  # a shift by zero passes it through
        writes=NZ | CARRY if s else 0,
        sets_flags=bool(s),
        shift=SHIFTS[kind],
    )


@encoding("11110 0 11 unsigned 100 rn:4 0 low:3 rd:4 low:2 0 extra:5")
def extract_bits(site: Site, unsigned: int, rn: int, low: int, rd: int, extra: int) -> Instruction:
    require_general(rd, rn)
    require(low + extra < 32)
    form = Form.REGISTER_IMMEDIATE
    return site.row(Op.BFX, form, rd=rd, rn=rn, imm=extra + 1, position=low, signed=not unsigned)


@encoding("11110 0 11 0110 rn:4 0 low:3 rd:4 low:2 0 high:5")
def insert_bits(site: Site, rn: int, low: int, rd: int, high: int) -> Instruction:
    require_general(rd, unless_pc(rn))
    require(low <= high)
    count = high - low + 1
    if rn == PC:
        return site.row(Op.BFC, Form.MODIFY, rd=rd, rn=rd, imm=count, position=low)
    return site.row(Op.BFI, Form.BIT_INSERT, rd=rd, rn=rn, rm=rd, imm=count, position=low)


@encoding("10110010 unsigned 0 rm:3 rd:3", op=Op.EXTEND, width=2)
@encoding("10110010 unsigned 1 rm:3 rd:3", op=Op.EXTEND, width=1)
@encoding("111110100 00 unsigned rn:4 1111 rd:4 10 rotation:2 rm:4", op=Op.EXTEND, width=2)
@encoding("111110100 01 unsigned rn:4 1111 rd:4 10 rotation:2 rm:4", op=Op.EXTEND16, width=1)
@encoding("111110100 10 unsigned rn:4 1111 rd:4 10 rotation:2 rm:4", op=Op.EXTEND, width=1)
def extend(
    site: Site, op: Op, width: int, unsigned: int, rd: int, rm: int, rn: int = PC, rotation: int = 0
) -> Instruction:
    addend = unless_pc(rn)
    require_general(rd, rm, addend)
    return site.row(
        op,
        Form.ONE_SOURCE if addend is None else Form.TWO_REGISTERS,
        rd=rd,
        rn=addend,
        rm=rm,
        shift=Shift.ROR if rotation else Shift.NONE,
        amount=8 * rotation,
        width=width,
        signed=not unsigned,
    )


@encoding("10111010 00 rm:3 rd:3", op=Op.REV)
@encoding("10111010 01 rm:3 rd:3", op=Op.REV16)
@encoding("10111010 11 rm:3 rd:3", op=Op.REVSH)
@encoding("111110101 001 again:4 1111 rd:4 1000 rm:4", op=Op.REV)
@encoding("111110101 001 again:4 1111 rd:4 1001 rm:4", op=Op.REV16)
@encoding("111110101 001 again:4 1111 rd:4 1010 rm:4", op=Op.RBIT)
@encoding("111110101 001 again:4 1111 rd:4 1011 rm:4", op=Op.REVSH)
@encoding("111110101 011 again:4 1111 rd:4 1000 rm:4", op=Op.CLZ)
def one_source(site: Site, op: Op, rd: int, rm: int, again: int | None = None) -> Instruction:
    require(again in (None, rm))
    require_general(rd, rm)
    return site.row(op, Form.ONE_SOURCE, rd=rd, rm=rm)
