/* The twin of the coprocessor's driver. */
#include "common/ct.h"
#include "mldsa_masked/hidden_shake.h"

/* Each caller has a state of its own. */
bool lk_keccak_device_claim(void) {
    return true;
}

void lk_keccak_device_release(void) {
}

volatile uint32_t *lk_keccak_device_state(uint32_t *stand_in) {
    return stand_in;
}

void lk_keccak_device_permute(volatile uint32_t *state) {
    lk_keccak_state copy;
    for (unsigned i = 0; i < LK_HIDDEN_STATE_WORDS; i++) {
        copy.words[i] = state[i];
    }
    lk_keccak_permute_c(&copy);
    for (unsigned i = 0; i < LK_HIDDEN_STATE_WORDS; i++) {
        state[i] = copy.words[i];
    }
    LK_WIPE(copy);
}
