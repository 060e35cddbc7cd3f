/* The base instructions that compute a word. isa/instruction.py says what each name means. */
#ifndef LL_LANES_ARITHMETIC_H
#define LL_LANES_ARITHMETIC_H
#include "lanes/machine.h"

#define TOP_BIT 0x80000000u

INLINE uint32_t rotated(uint32_t word, uint32_t amount) {
    return word >> (amount & 31) | word << (-amount & 31);
}

INLINE uint32_t shifted_right_signed(uint32_t word, uint32_t amount) {
    return (uint32_t)((int32_t)word >> (amount < 31 ? amount : 31));
}

/* `bits` is a mask of low bits, and `sign` its top bit or 0. */
INLINE uint32_t extended(uint32_t word, uint32_t bits, uint32_t sign) {
    return ((word & bits) ^ sign) - sign;
}

INLINE uint32_t halves(uint32_t low, uint32_t high) {
    return (low & 0xffff) | high << 16;
}

INLINE uint32_t swapped(uint32_t word, uint32_t distance, uint32_t low_parts) {
    return (word & low_parts) << distance | (word >> distance & low_parts);
}

INLINE uint32_t reversed_bits(uint32_t word) {
    word = swapped(swapped(swapped(word, 1, 0x55555555), 2, 0x33333333), 4, 0x0f0f0f0f);
    return __builtin_bswap32(word);
}

INLINE bool writes(const ll_instruction *op, size_t place) {
    return op->writes & PLACE(place);
}

/* A shift by an immediate, which leaves its carry if the instruction wants it. */
INLINE value shift_operand(ll_lanes *m, const ll_instruction *op, value v, value *carry) {
    value_pool *pool = &m->pool;
    const uint32_t amount = op->amount;
    const uint32_t to_top = op->shift == SHIFT_LSL ? amount - 1 : 32 - amount;
    value old_carry = *carry;
    if (op->sets_flags)
        *carry = MAP1(v, a << to_top);
    switch (op->shift) {
    case SHIFT_LSL:
        return MAP1(v, a << amount);
    case SHIFT_LSR:
        return amount == 32 ? ZERO : MAP1(v, a >> amount);
    case SHIFT_ASR:
        return MAP1(v, shifted_right_signed(a, amount));
    case SHIFT_ROR:
        return MAP1(v, rotated(a, amount));
    default:
        return MAP2(v, old_carry, a >> 1 | (b & TOP_BIT));
    }
}

static value shift_by_register(ll_lanes *m, const ll_instruction *op, value v, value by,
                               value *carry) {
    value_pool *pool = &m->pool;
    value amount = MAP1(by, a & 255), result, last_out;
    switch (op->shift) {
    case SHIFT_LSL:
        result = MAP2(v, amount, b < 32 ? a << (b & 31) : 0);
        last_out = op->sets_flags ? MAP2(v, amount, b <= 32 ? a << ((b - 1) & 31) : 0) : ZERO;
        break;
    case SHIFT_LSR:
        result = MAP2(v, amount, b < 32 ? a >> (b & 31) : 0);
        last_out = op->sets_flags ? MAP2(v, amount, b <= 32 ? a << (-b & 31) : 0) : ZERO;
        break;
    case SHIFT_ASR:
        result = MAP2(v, amount, shifted_right_signed(a, b));
        last_out = op->sets_flags ? MAP2(v, amount, b < 32 ? a << (-b & 31) : a) : ZERO;
        break;
    default:
        last_out = result = MAP2(v, amount, rotated(a, b));
    }
    if (op->sets_flags)
        *carry = MAP3(amount, last_out, *carry, a ? b : c);
    return result;
}

/* Arm's AddWithCarry, on operands that may be inverted first. */
INLINE value add(ll_lanes *m, const ll_instruction *op, value x, value y, value *carry) {
    value_pool *pool = &m->pool;
    const uint32_t flip_x = op->op == LL_OP_RSB ? ~0u : 0;
    const uint32_t flip_y = op->op == LL_OP_SUB || op->op == LL_OP_SBC ? ~0u : 0;
    bool chains = op->op == LL_OP_ADC || op->op == LL_OP_SBC;
    value carry_in = chains ? m->running->slots[FLAG_C] : uniform(flip_x | flip_y);
    value sum = MAP3(x, y, carry_in, (a ^ flip_x) + (b ^ flip_y) + (c >> 31));
    if (op->sets_flags) {
        *carry =
            MAP3(x, y, sum, ((a ^ flip_x) & (b ^ flip_y)) | (((a ^ flip_x) | (b ^ flip_y)) & ~c));
        set_slot(m, FLAG_V, MAP3(x, y, sum, (a ^ flip_x ^ c) & (b ^ flip_y ^ c)));
    }
    return sum;
}

static value read_status(ll_lanes *m) {
    value_pool *pool = &m->pool;
    const value *s = m->running->slots;
    value top = MAP4(s[FLAG_N], s[FLAG_Z], s[FLAG_C], s[FLAG_V],
                     (a & TOP_BIT) | (uint32_t)(b == 0) << 30 | c >> 31 << 29 | d >> 31 << 28);
    return MAP3(top, s[FLAG_Q], s[FLAG_GE],
                a | b >> 31 << 27 | ((c & 0x08040201) * 0x01010101 >> 24) << 16);
}

static void write_status(ll_lanes *m, const ll_instruction *op, value status) {
    value_pool *pool = &m->pool;
    for (uint32_t flag = FLAG_N; flag <= FLAG_Q; flag++) {
        const uint32_t to_top = flag - FLAG_N, inverse = flag == FLAG_Z ? TOP_BIT : 0;
        if (writes(op, flag))
            set_slot(m, flag, MAP1(status, (a << to_top & TOP_BIT) ^ inverse));
    }
    if (writes(op, FLAG_GE))
        set_slot(m, FLAG_GE, MAP1(status, ((a >> 16 & 15) * 0x00204081 & 0x01010101) * 255));
}

/* Bit fields, extensions, reversals and the status register. */
static value rearrange(ll_lanes *m, const ll_instruction *op, value n, value second) {
    value_pool *pool = &m->pool;
    const uint32_t position = op->position, field = low_bits(op->imm) << position;
    const uint32_t bits = low_bits(op->op == LL_OP_BFX        ? op->imm
                                   : op->op == LL_OP_EXTEND16 ? 8u
                                                              : 8u * op->width);
    const uint32_t sign = op->is_signed ? bits / 2 + 1 : 0;
    switch (op->op) {
    case LL_OP_MOVT:
        return MAP2(n, second, halves(a, b));
    case LL_OP_MOV_PAIR:
        m->running->slots[LL_SLOT_NEW + op->rd_hi] = second;
        return n;
    case LL_OP_BFI:
        return MAP2(n, second, (b & ~field) | (a << position & field));
    case LL_OP_BFC:
        return MAP1(n, a & ~field);
    case LL_OP_BFX:
        return MAP1(n, extended(a >> position, bits, sign));
    case LL_OP_EXTEND:
        return MAP2(n, second, a + extended(b, bits, sign));
    case LL_OP_EXTEND16:
        return MAP2(n, second,
                    halves(a + extended(b, bits, sign), (a >> 16) + extended(b >> 16, bits, sign)));
    case LL_OP_PKHBT:
        return MAP2(n, second, halves(a, b >> 16));
    case LL_OP_PKHTB:
        return MAP2(n, second, halves(b, a >> 16));
    case LL_OP_SEL:
        return MAP3(n, second, m->running->slots[FLAG_GE], (a & c) | (b & ~c));
    case LL_OP_CLZ:
        return MAP1(second, a ? __builtin_clz(a) : 32);
    case LL_OP_RBIT:
        return MAP1(second, reversed_bits(a));
    case LL_OP_REV:
        return MAP1(second, __builtin_bswap32(a));
    case LL_OP_REV16:
        return MAP1(second, swapped(a, 8, 0x00ff00ff));
    case LL_OP_REVSH:
        return MAP1(second, extended(swapped(a, 8, 0xff), 0xffff, 0x8000));
    case LL_OP_READ_APSR:
        return read_status(m);
    default:
        write_status(m, op, n);
        return ZERO;
    }
}

/* Not zero in the lanes whose flags meet a condition code. */
INLINE value meets(ll_lanes *m, uint32_t condition) {
    value_pool *pool = &m->pool;
    const value *s = m->running->slots;
    const uint32_t inverse = condition & 1;
    switch (condition / 2) {
    case 0:
        return MAP1(s[FLAG_Z], (a == 0) ^ inverse);
    case 1:
        return MAP1(s[FLAG_C], a >> 31 ^ inverse);
    case 2:
        return MAP1(s[FLAG_N], a >> 31 ^ inverse);
    case 3:
        return MAP1(s[FLAG_V], a >> 31 ^ inverse);
    case 4:
        return MAP2(s[FLAG_C], s[FLAG_Z], (a >> 31 & (b != 0)) ^ inverse);
    case 5:
        return MAP2(s[FLAG_N], s[FLAG_V], ~(a ^ b) >> 31 ^ inverse);
    case 6:
        return MAP3(s[FLAG_N], s[FLAG_V], s[FLAG_Z], (~(a ^ b) >> 31 & (c != 0)) ^ inverse);
    default:
        return uniform(1);
    }
}

#endif
