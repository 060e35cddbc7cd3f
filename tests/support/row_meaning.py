"""What a row means, by the words of instruction.py alone: this never sees an encoding."""

from leakline.isa.instruction import (
    FLAG_C,
    FLAG_GE,
    FLAG_N,
    FLAG_Q,
    FLAG_V,
    FLAG_Z,
    LR,
    PC,
    Op,
    Overflow,
    Shift,
)
from support.single_step import WORD, apsr, first_address, flags_of


def signed(value, bits=32):
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def parts(value, bits, is_signed):
    return [
        signed(value >> at, bits) if is_signed else (value >> at) % (1 << bits)
        for at in range(0, 32, bits)
    ]


def join(values):
    bits = 32 // len(values)
    return sum(value % (1 << bits) << bits * index for index, value in enumerate(values))


def clamp(value, bits, is_signed):
    low = -(1 << bits - 1) if is_signed else 0
    return min(max(value, low), low + (1 << bits) - 1)


def shifted(value, shift, amount, carry):
    if shift is Shift.NONE or amount == 0:
        return value, carry
    if shift is Shift.LSL:
        return value << amount & WORD, value << amount >> 32 & 1
    if shift is Shift.RRX:
        return carry << 31 | value >> 1, value & 1
    if shift is Shift.ROR:
        result = (value << 32 | value) >> amount % 32 & WORD
        return result, result >> 31
    value = signed(value) if shift is Shift.ASR else value
    return value >> amount & WORD, value >> amount - 1 & 1


def holds(condition, places):
    n, z, c, v = places[FLAG_N : FLAG_V + 1]
    test = (z, c, n, v, c and not z, n == v, n == v and not z, True)[condition >> 1]
    return bool(test) != bool(condition & 1)


def execute(row, before):
    """The state after the row, which must not be OPAQUE."""
    return _Execution(row, before).state


class _Execution:
    def __init__(self, row, before):
        self.row = row
        self.state = before.copy()
        self.places = places = self.state.places
        places[PC] = row.address + 4
        self.n, self.m, self.a, self.a_hi = (
            0 if register is None else places[register]
            for register in (row.rn, row.rm, row.ra, row.ra_hi)
        )
        self.op2, self.carry = shifted(self.m, row.shift, row.amount, places[FLAG_C])
        if row.rm is None:
            self.op2 = row.imm
        if row.imm_carry:
            self.carry = row.imm >> 31
        places[PC] = row.address + row.size
        if not holds(row.condition, places):
            return
        for family in (self.logic, self.sums, self.saturations, self.products, self.effects):
            if (result := family()) is not None:
                break
        if row.rd is not None:
            places[row.rd] = result & WORD
        if row.rd_hi is not None:
            places[row.rd_hi] = result >> 32 & WORD
        if row.sets_flags:
            places[FLAG_N], places[FLAG_Z] = result >> 31 & 1, int(result & WORD == 0)
            places[FLAG_C] = self.carry
        places[PC] &= WORD - 1

    def logic(self):
        row, n, m, op2 = self.row, self.n, self.m, self.op2
        field = (1 << min(row.imm, 32)) - 1 << row.position
        match row.op:
            case Op.AND | Op.BIC:
                return n & (op2 if row.op is Op.AND else ~op2)
            case Op.ORR | Op.MOV:
                return n | op2
            case Op.ORN | Op.MVN:
                return n | ~op2
            case Op.EOR:
                return n ^ op2
            case Op.SHIFT:
                result, self.carry = shifted(m, row.shift, n & 255, self.carry)
                return result
            case Op.MOVT:
                return join([n, row.imm])
            case Op.MOV_PAIR:
                return m << 32 | n
            case Op.BFI:
                return m & ~field | n << row.position & field
            case Op.BFC:
                return n & ~field
            case Op.BFX:
                bits = (n & field) >> row.position
                return signed(bits, row.imm) if row.signed else bits
            case Op.EXTEND:
                return n + parts(op2, 8 * row.width, row.signed)[0]
            case Op.EXTEND16:
                low, _, high, _ = parts(op2, 8, row.signed)
                return join([n + low, (n >> 16) + high])
            case Op.PKHBT:
                return join([n, op2 >> 16])
            case Op.PKHTB:
                return join([op2, n >> 16])
            case Op.SEL:
                ge = self.places[FLAG_GE]
                return join([(n if ge >> byte & 1 else m) >> 8 * byte for byte in range(4)])
            case Op.CLZ:
                return 32 - m.bit_length()
            case Op.RBIT:
                return join(parts(m, 1, False)[::-1])
            case Op.REV:
                return join([m >> 24, m >> 16, m >> 8, m])
            case Op.REV16:
                return join([m >> 8, m, m >> 24, m >> 16])
            case Op.REVSH:
                return signed(join([m >> 8, m, 0, 0]), 16)

    def sums(self):
        n, op2, carry = self.n, self.op2, self.places[FLAG_C]
        terms = {
            Op.ADD: (n, op2, 0),
            Op.ADC: (n, op2, carry),
            Op.SUB: (n, op2 ^ WORD, 1),
            Op.SBC: (n, op2 ^ WORD, carry),
            Op.RSB: (n ^ WORD, op2, 1),
        }.get(self.row.op)
        if terms:
            self.carry = sum(terms) >> 32
            if self.row.sets_flags:
                self.places[FLAG_V] = int(sum(map(signed, terms)) != signed(sum(terms)))
            return sum(terms)
        if self.row.op in (Op.PADD, Op.PSUB, Op.PASX, Op.PSAX):
            return self.parallel()

    def parallel(self):
        row, bits = self.row, 8 * self.row.width
        left, right = parts(self.n, bits, row.signed), parts(self.m, bits, row.signed)
        if row.op in (Op.PASX, Op.PSAX):
            right.reverse()
            signs = [-1, 1] if row.op is Op.PASX else [1, -1]
        else:
            signs = [1 if row.op is Op.PADD else -1] * len(left)
        sums = [x + sign * y for x, sign, y in zip(left, signs, right, strict=True)]
        if row.overflow is Overflow.SATURATE:
            return join([clamp(total, bits, row.signed) for total in sums])
        if row.overflow is Overflow.HALVE:
            return join([total >> 1 for total in sums])
        limits = [0 if row.signed or sign < 0 else 1 << bits for sign in signs]
        self.places[FLAG_GE] = sum(
            (sums[byte // row.width] >= limits[byte // row.width]) << byte for byte in range(4)
        )
        return join(sums)

    def saturate(self, value, bits=32, is_signed=True):
        result = clamp(value, bits, is_signed)
        self.places[FLAG_Q] |= result != value
        return result

    def wrap(self, value):
        self.saturate(value)
        return value

    def saturations(self):
        row, n, m = self.row, signed(self.n), signed(self.m)
        match row.op:
            case Op.SAT:
                value = signed(shifted(self.n, row.shift, row.amount, 0)[0])
                return self.saturate(value, row.imm, row.signed)
            case Op.SAT16:
                return join([self.saturate(x, row.imm, row.signed) for x in parts(n, 16, True)])
            case Op.QADD | Op.QSUB:
                return self.saturate(m + n if row.op is Op.QADD else m - n)
            case Op.QDADD | Op.QDSUB:
                twice = self.saturate(2 * n)
                return self.saturate(m + twice if row.op is Op.QDADD else m - twice)

    def products(self):
        row, a, wide = self.row, signed(self.a), self.a_hi << 32 | self.a
        n, m = signed(self.n), signed(self.m)
        x, y = parts(n, 16, True), parts(m, 16, True)
        low, high = x[0] * y[row.m_top], x[1] * y[not row.m_top]
        match row.op:
            case Op.MUL:
                return a + n * m
            case Op.MLS:
                return a - n * m
            case Op.USAD8:
                pairs = zip(parts(n, 8, False), parts(m, 8, False), strict=True)
                return a + sum(abs(left - right) for left, right in pairs)
            case Op.SMULXY:
                return self.wrap(a + x[row.n_top] * y[row.m_top])
            case Op.SMULW:
                return self.wrap(a + (n * y[row.m_top] >> 16))
            case Op.SMUAD:
                return self.wrap(a + low + high)
            case Op.SMUSD:
                return self.wrap(a + low - high)
            case Op.SMMUL:
                return (a << 32) + n * m + (row.rounds << 31) >> 32
            case Op.SMMLS:
                return (a << 32) - n * m + (row.rounds << 31) >> 32
            case Op.MULL:
                return wide + (n * m if row.signed else self.n * self.m)
            case Op.UMAAL:
                return self.a + self.a_hi + self.n * self.m
            case Op.SMLALXY:
                return wide + x[row.n_top] * y[row.m_top]
            case Op.SMLALD:
                return wide + low + high
            case Op.SMLSLD:
                return wide + low - high
            case Op.DIV:
                n, m = (n, m) if row.signed else (self.n, self.m)
                return m and abs(n) // abs(m) * (1 if n * m > 0 else -1)

    def effects(self):
        row, places = self.row, self.places
        match row.op:
            case Op.READ_APSR:
                return apsr(places)
            case Op.WRITE_APSR:
                for flag, value in flags_of(self.n).items():
                    if row.writes >> flag & 1:
                        places[flag] = value
            case Op.LOAD | Op.STORE:
                self.transfer()
            case Op.TABLE_BRANCH:
                places[PC] += 2 * self.state.read(first_address(row, places), row.width)
            case Op.B | Op.BX:
                places[PC] = self.op2
            case Op.BL | Op.BLX:
                places[LR], places[PC] = places[PC] | 1, self.op2
            case Op.CBZ | Op.CBNZ:
                if (self.n == 0) == (row.op is Op.CBZ):
                    places[PC] = row.imm
            case _:
                assert row.op in (Op.NOP, Op.IT)
        return 0

    def transfer(self):
        row, places = self.row, self.places
        start = first_address(row, places)
        for index, register in enumerate(row.data):
            if row.op is Op.STORE:
                self.state.write(start + 4 * index, row.width, places[register])
            else:
                value = self.state.read(start + 4 * index, row.width)
                places[register] = signed(value, 8 * row.width) & WORD if row.signed else value
        if row.step is not None:
            places[row.rn] = self.n + row.step & WORD
