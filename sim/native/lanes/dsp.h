/* Saturating, parallel and multiplying instructions. */
#ifndef LL_LANES_DSP_H
#define LL_LANES_DSP_H
#include "lanes/arithmetic.h"

INLINE int32_t half_at(uint32_t word, uint32_t shift) {
    return (int32_t)(word >> shift << 16) >> 16;
}

INLINE uint32_t clamped(int32_t number, int32_t low, int32_t high) {
    number = number < low ? low : number;
    return (uint32_t)(number > high ? high : number);
}

/* `flip` is all ones for a difference. */
INLINE uint32_t saturated_sum(uint32_t x, uint32_t y, uint32_t flip) {
    uint32_t sum = x + (y ^ flip) - flip;
    return (int32_t)((x ^ sum) & (y ^ flip ^ sum)) < 0 ? (x >> 31) + INT32_MAX : sum;
}

static value noting_saturation(ll_lanes *m, value result, value unsaturated) {
    value_pool *pool = &m->pool;
    value q = m->running->slots[FLAG_Q];
    set_slot(m, FLAG_Q, MAP3(q, result, unsaturated, b != c ? TOP_BIT : a));
    return result;
}

static value add_saturating(ll_lanes *m, value x, value y, const uint32_t flip) {
    value_pool *pool = &m->pool;
    value wrapped = MAP2(x, y, a + (b ^ flip) - flip);
    return noting_saturation(m, MAP2(x, y, saturated_sum(a, b, flip)), wrapped);
}

/* `n` has been through the shifter. */
static value saturate(ll_lanes *m, const ll_instruction *op, value n, value second) {
    value_pool *pool = &m->pool;
    const int32_t high = (int32_t)low_bits(op->imm - op->is_signed);
    const int32_t low = op->is_signed ? ~high : 0;
    if (op->op == LL_OP_SAT)
        return noting_saturation(m, MAP1(n, clamped((int32_t)a, low, high)), n);
    if (op->op == LL_OP_SAT16) {
        value result =
            MAP1(n, halves(clamped(half_at(a, 0), low, high), clamped(half_at(a, 16), low, high)));
        return noting_saturation(m, result, n);
    }
    if (op->op == LL_OP_QDADD || op->op == LL_OP_QDSUB)
        n = add_saturating(m, n, n, 0);
    return add_saturating(m, second, n, op->op == LL_OP_QSUB || op->op == LL_OP_QDSUB ? ~0u : 0);
}

typedef struct {
    uint32_t sign, halving;
    uint32_t flip[2]; /* for even and odd parts */
    int32_t ge_from[2], low, high;
} parallel_rule;

INLINE int32_t part_sum(uint32_t x, uint32_t y, uint32_t bits, uint32_t part, parallel_rule rule) {
    x = extended(x >> bits * part, low_bits(bits), rule.sign);
    y = extended(y >> bits * part, low_bits(bits), rule.sign);
    return (int32_t)(x + (y ^ rule.flip[part % 2]) - rule.flip[part % 2]);
}

INLINE uint32_t part_result(uint32_t x, uint32_t y, uint32_t bits, uint32_t part,
                            parallel_rule rule) {
    uint32_t sum = clamped(part_sum(x, y, bits, part, rule) >> rule.halving, rule.low, rule.high);
    return (sum & low_bits(bits)) << bits * part;
}

INLINE uint32_t part_flags(uint32_t x, uint32_t y, uint32_t bits, uint32_t part,
                           parallel_rule rule) {
    bool set = part_sum(x, y, bits, part, rule) >= rule.ge_from[part % 2];
    return set ? low_bits(bits) << bits * part : 0;
}

#define BY_HALVES(f) MAP2(n, second, f(a, b, 16, 0, rule) | f(a, b, 16, 1, rule))
#define BY_BYTES(f)                                                                                \
    MAP2(n, second,                                                                                \
         f(a, b, 8, 0, rule) | f(a, b, 8, 1, rule) | f(a, b, 8, 2, rule) | f(a, b, 8, 3, rule))

static value add_parallel(ll_lanes *m, const ll_instruction *op, value n, value second) {
    enum { WRAP, SATURATE, HALVE };
    value_pool *pool = &m->pool;
    const int32_t span = 1 << 8 * op->width, lowest = op->is_signed ? -span / 2 : 0;
    const uint32_t even = op->op == LL_OP_PSUB || op->op == LL_OP_PASX ? ~0u : 0;
    const uint32_t odd = op->op == LL_OP_PSUB || op->op == LL_OP_PSAX ? ~0u : 0;
    const parallel_rule rule = {
        .sign = (uint32_t)-lowest,
        .halving = op->overflow == HALVE,
        .flip = {even, odd},
        .ge_from = {op->is_signed || even ? 0 : span, op->is_signed || odd ? 0 : span},
        .low = op->overflow == SATURATE ? lowest : INT32_MIN,
        .high = op->overflow == SATURATE ? lowest + span - 1 : INT32_MAX,
    };
    if (even != odd)
        second = MAP1(second, rotated(a, 16));
    if (op->overflow == WRAP)
        set_slot(m, FLAG_GE, op->width == 2 ? BY_HALVES(part_flags) : BY_BYTES(part_flags));
    return op->width == 2 ? BY_HALVES(part_result) : BY_BYTES(part_result);
}

INLINE uint32_t byte_distance(uint32_t x, uint32_t y, uint32_t shift) {
    return (uint32_t)abs((int32_t)(x >> shift & 255) - (int32_t)(y >> shift & 255));
}

INLINE uint64_t wide(uint32_t low, uint32_t high) {
    return (uint64_t)high << 32 | low;
}

INLINE int64_t widened(uint32_t word) {
    return (int32_t)word;
}

INLINE uint64_t signed_product(uint32_t x, uint32_t y) {
    return (uint64_t)(widened(x) * widened(y));
}

/* x + y + the accumulator. Q is set when the exact sum does not fit. */
static value accumulate(ll_lanes *m, const ll_instruction *op, value x, value y) {
    value_pool *pool = &m->pool;
    value *slots = m->running->slots, z = slots[op->ra];
    if (y == ZERO && z == ZERO)
        return x;
    value sum = MAP3(x, y, z, a + b + c);
    if (writes(op, FLAG_Q)) {
        /* An overflow in the second addition may undo one in the first. */
        value overflow =
            MAP4(x, y, z, sum, ((a ^ (a + b)) & (b ^ (a + b))) ^ (((a + b) ^ d) & (c ^ d)));
        set_slot(m, FLAG_Q, MAP2(slots[FLAG_Q], overflow, a | b));
    }
    return sum;
}

/* Gives the low word of a 64-bit `expression`, in which c and d are the accumulator's words. */
#define LONG_RESULT(x, y, expression)                                                              \
    ({                                                                                             \
        slots[LL_SLOT_NEW + op->rd_hi] = MAP4(x, y, low, high, (expression) >> 32);                \
        MAP4(x, y, low, high, expression);                                                         \
    })

static value multiply_halves(ll_lanes *m, const ll_instruction *op, value n, value second) {
    value_pool *pool = &m->pool;
    value *slots = m->running->slots, low = slots[op->ra], high = slots[op->ra_hi];
    const uint32_t n_at = 16u * op->n_top, m_at = 16u * op->m_top;
    value one = MAP2(n, second, half_at(a, n_at) * half_at(b, m_at)), other = ZERO;
    if (op->op != LL_OP_SMULXY && op->op != LL_OP_SMLALXY) {
        const int32_t sign = op->op == LL_OP_SMUSD || op->op == LL_OP_SMLSLD ? -1 : 1;
        other = MAP2(n, second, sign * half_at(a, 16) * half_at(b, 16 - m_at));
    }
    if (op->rd_hi == ABSENT)
        return accumulate(m, op, one, other);
    return LONG_RESULT(one, other, wide(c, d) + (uint64_t)(widened(a) + widened(b)));
}

static value multiply(ll_lanes *m, const ll_instruction *op, value n, value second) {
    value_pool *pool = &m->pool;
    value *slots = m->running->slots, low = slots[op->ra], high = slots[op->ra_hi];
    const uint32_t m_at = 16u * op->m_top, rounding = op->rounds ? TOP_BIT : 0;
    switch (op->op) {
    case LL_OP_USAD8:
        return MAP3(n, second, low,
                    c + byte_distance(a, b, 0) + byte_distance(a, b, 8) + byte_distance(a, b, 16) +
                        byte_distance(a, b, 24));
    case LL_OP_MUL:
        return MAP3(n, second, low, c + a * b);
    case LL_OP_MLS:
        return MAP3(n, second, low, c - a * b);
    case LL_OP_SMULW: {
        value product = MAP2(n, second,
                             half_at(a, 16) * half_at(b, m_at) +
                                 ((int32_t)(a & 0xffff) * half_at(b, m_at) >> 16));
        return accumulate(m, op, product, ZERO);
    }
    case LL_OP_SMMUL:
        return MAP3(n, second, low, (wide(rounding, c) + signed_product(a, b)) >> 32);
    case LL_OP_SMMLS:
        return MAP3(n, second, low, (wide(rounding, c) - signed_product(a, b)) >> 32);
    case LL_OP_MULL:
        if (op->is_signed)
            return LONG_RESULT(n, second, wide(c, d) + signed_product(a, b));
        return LONG_RESULT(n, second, wide(c, d) + (uint64_t)a * b);
    case LL_OP_UMAAL:
        return LONG_RESULT(n, second, (uint64_t)a * b + c + d);
    case LL_OP_DIV:
        if (op->is_signed)
            return MAP2(n, second, b ? widened(a) / widened(b) : 0);
        return MAP2(n, second, b ? a / b : 0);
    default:
        return multiply_halves(m, op, n, second);
    }
}

#endif
