/* Groups run in order of address, but a rare block, such as the retry of a rejected draw, is often
 * placed out of line. Its lanes would wait until the others had left the loop, and never catch up.
 * Such a block is ranked where its branch is. A wrong guess here costs time and nothing else. */
#ifndef LL_LANES_DETOURS_H
#define LL_LANES_DETOURS_H
#include "common/table.h"

enum { LONGEST_DETOUR = 256, LONGEST_BYPASS = 1024 }; /* bytes */

typedef struct {
    uint32_t branch, start, length;
} detour;

INLINE bool has_fixed_target(const ll_instruction *op) {
    return op->op == LL_OP_B || op->op == LL_OP_CBZ || op->op == LL_OP_CBNZ;
}

INLINE bool never_falls_through(const ll_instruction *op) {
    return op->writes & PLACE(PC) && op->condition == ALWAYS && !is_call(op) &&
           op->op != LL_OP_CBZ && op->op != LL_OP_CBNZ;
}

/* Whether the lanes that do not take the branch come to the same block. */
static bool is_shared(const ll_table *table, uint32_t address, detour block) {
    for (const row *at; address - block.branch < LONGEST_BYPASS; address += at->op.size) {
        if (address >= block.start)
            return true;
        if (!(at = known_row(table, address)))
            return false;
        if (has_fixed_target(&at->op) && at->op.imm > block.start &&
            at->op.imm - block.start < block.length)
            return true;
        if (never_falls_through(&at->op))
            return false;
    }
    return false;
}

/* It reads only rows that are decoded already: what was never run may not be code. */
static void find_detour(const ll_table *table, const ll_instruction *branch, detour *found) {
    if (!has_fixed_target(branch) || branch->imm <= branch->address)
        return;
    detour block = {branch->address, branch->imm, 0};
    for (const row *at; block.length < LONGEST_DETOUR;) {
        if (!(at = known_row(table, block.start + block.length)))
            return;
        block.length += at->op.size;
        if (!never_falls_through(&at->op))
            continue;
        if (at->op.op == LL_OP_B && at->op.imm < block.start &&
            !is_shared(table, branch->address + branch->size, block))
            *found = block;
        return;
    }
}

#endif
