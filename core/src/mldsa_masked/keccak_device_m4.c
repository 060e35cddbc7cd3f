/* The driver of the Keccak coprocessor. Alone in its file, so that a program's own two functions
 * keep it out of the link. */
#include "mldsa_masked/hidden_shake.h"

/* A store to this register permutes the state before the next instruction. */
#define START (0x100 / 4)

volatile uint32_t *lk_keccak_device_state(uint32_t *stand_in) {
    (void)stand_in;
    return (volatile uint32_t *)LK_KECCAK_DEVICE_ADDRESS;
}

void lk_keccak_device_permute(volatile uint32_t *state) {
    state[START] = 1;
}
