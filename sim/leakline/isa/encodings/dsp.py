"""Multiplication, division, saturation, packing and parallel addition.

Q is sticky, so whatever may set it also reads it.
"""

from leakline.isa.encodings.pattern import Group
from leakline.isa.encodings.site import (
    GE,
    NZ,
    Q,
    Site,
    immediate_shift,
    require,
    require_general,
    unless_pc,
)
from leakline.isa.instruction import Form, Instruction, Op, Overflow

encoding = Group()

_ACCUMULATION_SETS_Q = (Op.SMULXY, Op.SMULW, Op.SMUSD)


@encoding("010000 1101 rn:3 rdm:3")
def narrow_multiply(site: Site, rn: int, rdm: int) -> Instruction:
    flags = 0 if site.in_it else NZ
    form = Form.TWO_REGISTERS
    return site.row(Op.MUL, form, rd=rdm, rn=rn, rm=rdm, writes=flags, sets_flags=bool(flags))


@encoding("111110110 000 rn:4 ra:4 rd:4 0000 rm:4", op=Op.MUL)
@encoding("111110110 000 rn:4 ra:4 rd:4 0001 rm:4", op=Op.MLS)
@encoding("111110110 001 rn:4 ra:4 rd:4 00 n_top m_top rm:4", op=Op.SMULXY)
@encoding("111110110 010 rn:4 ra:4 rd:4 000 m_top rm:4", op=Op.SMUAD)
@encoding("111110110 011 rn:4 ra:4 rd:4 000 m_top rm:4", op=Op.SMULW)
@encoding("111110110 100 rn:4 ra:4 rd:4 000 m_top rm:4", op=Op.SMUSD)
@encoding("111110110 101 rn:4 ra:4 rd:4 000 rounds rm:4", op=Op.SMMUL)
@encoding("111110110 110 rn:4 ra:4 rd:4 000 rounds rm:4", op=Op.SMMLS)
@encoding("111110110 111 rn:4 ra:4 rd:4 0000 rm:4", op=Op.USAD8)
def multiply(
    site: Site,
    op: Op,
    rd: int,
    rn: int,
    rm: int,
    ra: int,
    n_top: int = 0,
    m_top: int = 0,
    rounds: int = 0,
) -> Instruction:
    addend = ra if op in (Op.MLS, Op.SMMLS) else unless_pc(ra)
    require_general(rd, rn, rm, addend)
    sets_q = op is Op.SMUAD or (addend is not None and op in _ACCUMULATION_SETS_Q)
    return site.row(
        op,
        Form.TWO_REGISTERS,
        rd=rd,
        rn=rn,
        rm=rm,
        ra=addend,
        reads=Q if sets_q else 0,
        writes=Q if sets_q else 0,
        n_top=bool(n_top),
        m_top=bool(m_top),
        rounds=bool(rounds),
    )


@encoding("111110111 adds 00 rn:4 low:4 high:4 0000 rm:4", op=Op.MULL, signed=True)
@encoding("111110111 adds 10 rn:4 low:4 high:4 0000 rm:4", op=Op.MULL)
@encoding("111110111 100 rn:4 low:4 high:4 10 n_top m_top rm:4", op=Op.SMLALXY)
@encoding("111110111 100 rn:4 low:4 high:4 110 m_top rm:4", op=Op.SMLALD)
@encoding("111110111 101 rn:4 low:4 high:4 110 m_top rm:4", op=Op.SMLSLD)
@encoding("111110111 110 rn:4 low:4 high:4 0110 rm:4", op=Op.UMAAL)
def multiply_long(
    site: Site,
    op: Op,
    low: int,
    high: int,
    rn: int,
    rm: int,
    adds: int = 1,
    signed: bool = False,
    n_top: int = 0,
    m_top: int = 0,
) -> Instruction:
    require_general(low, high, rn, rm)
    require(low != high)
    return site.row(
        op,
        Form.TWO_REGISTERS,
        rd=low,
        rd_hi=high,
        rn=rn,
        rm=rm,
        ra=low if adds else None,
        ra_hi=high if adds else None,
        signed=signed,
        n_top=bool(n_top),
        m_top=bool(m_top),
    )


@encoding("111110111 0 unsigned 1 rn:4 1111 rd:4 1111 rm:4")
def divide(site: Site, unsigned: int, rd: int, rn: int, rm: int) -> Instruction:
    require_general(rd, rn, rm)
    return site.row(Op.DIV, Form.TWO_REGISTERS, rd=rd, rn=rn, rm=rm, signed=not unsigned)


@encoding("111110101 000 rn:4 1111 rd:4 1000 rm:4", op=Op.QADD, reads=Q, writes=Q)
@encoding("111110101 000 rn:4 1111 rd:4 1001 rm:4", op=Op.QDADD, reads=Q, writes=Q)
@encoding("111110101 000 rn:4 1111 rd:4 1010 rm:4", op=Op.QSUB, reads=Q, writes=Q)
@encoding("111110101 000 rn:4 1111 rd:4 1011 rm:4", op=Op.QDSUB, reads=Q, writes=Q)
@encoding("111110101 010 rn:4 1111 rd:4 1000 rm:4", op=Op.SEL, reads=GE, writes=0)
def two_sources(
    site: Site, op: Op, rd: int, rn: int, rm: int, reads: int, writes: int
) -> Instruction:
    require_general(rd, rn, rm)
    return site.row(op, Form.TWO_REGISTERS, rd=rd, rn=rn, rm=rm, reads=reads, writes=writes)


@encoding("111110101 000 rn:4 1111 rd:4 0 unsigned overflow:2 rm:4", op=Op.PADD, width=1)
@encoding("111110101 001 rn:4 1111 rd:4 0 unsigned overflow:2 rm:4", op=Op.PADD, width=2)
@encoding("111110101 010 rn:4 1111 rd:4 0 unsigned overflow:2 rm:4", op=Op.PASX, width=2)
@encoding("111110101 100 rn:4 1111 rd:4 0 unsigned overflow:2 rm:4", op=Op.PSUB, width=1)
@encoding("111110101 101 rn:4 1111 rd:4 0 unsigned overflow:2 rm:4", op=Op.PSUB, width=2)
@encoding("111110101 110 rn:4 1111 rd:4 0 unsigned overflow:2 rm:4", op=Op.PSAX, width=2)
def parallel(
    site: Site, op: Op, width: int, rd: int, rn: int, rm: int, unsigned: int, overflow: int
) -> Instruction:
    require(overflow != 3)
    require_general(rd, rn, rm)
    return site.row(
        op,
        Form.TWO_REGISTERS,
        rd=rd,
        rn=rn,
        rm=rm,
        writes=GE if overflow == Overflow.WRAP else 0,
        width=width,
        signed=not unsigned,
        overflow=Overflow(overflow),
    )


@encoding("1110101 0110 0 rn:4 0 amount:3 rd:4 amount:2 00 rm:4", op=Op.PKHBT, kind=0)
@encoding("1110101 0110 0 rn:4 0 amount:3 rd:4 amount:2 10 rm:4", op=Op.PKHTB, kind=2)
def pack(site: Site, op: Op, kind: int, amount: int, rd: int, rn: int, rm: int) -> Instruction:
    require_general(rd, rn, rm)
    shift, amount = immediate_shift(kind, amount)
    return site.row(op, Form.TWO_REGISTERS, rd=rd, rn=rn, rm=rm, shift=shift, amount=amount)


@encoding("11110 0 11 unsigned 0 right 0 rn:4 0 amount:3 rd:4 amount:2 0 bits:5")
def saturate(
    site: Site, unsigned: int, right: int, amount: int, rd: int, rn: int, bits: int
) -> Instruction:
    require_general(rd, rn)
    halfwords = right and not amount
    require(not halfwords or bits < 16)
    shift, amount = immediate_shift(2 if right and amount else 0, amount)
    return site.row(
        Op.SAT16 if halfwords else Op.SAT,
        Form.REGISTER_IMMEDIATE,
        rd=rd,
        rn=rn,
        imm=bits if unsigned else bits + 1,
        reads=Q,
        writes=Q,
        shift=shift,
        amount=amount,
        signed=not unsigned,
    )
