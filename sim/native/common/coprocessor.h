/* The Keccak coprocessor of a board: its state is 200 bytes of registers, which a store to the
 * control register permutes. Nothing inside it is sampled. */
#ifndef LL_COPROCESSOR_H
#define LL_COPROCESSOR_H
#include "common/declassify.h"

enum { KECCAK_BYTES = 200, KECCAK_CONTROL = 0x100 };

INLINE bool starts_coprocessor(const ll_call *call, uint32_t stored_word) {
    return stored_word == call->keccak_address + KECCAK_CONTROL && call->keccak_address;
}

void permute_state(const ll_call *call, const trace_state *state);

#endif
