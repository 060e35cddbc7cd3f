/* The driver of the Keccak coprocessor. Alone in its file, so that a program's own functions
 * keep it out of the link. */
#include <stdatomic.h>

#include "mldsa_masked/hidden_shake.h"

/* A store to this register permutes the state before the next instruction. */
#define START (0x100 / 4)

static atomic_uint taken;

bool lk_keccak_device_claim(void) {
    return atomic_exchange(&taken, 1) == 0;
}

void lk_keccak_device_release(void) {
    atomic_store(&taken, 0);
}

volatile uint32_t *lk_keccak_device_state(uint32_t *stand_in) {
    (void)stand_in;
    return (volatile uint32_t *)LK_KECCAK_DEVICE_ADDRESS;
}

void lk_keccak_device_permute(volatile uint32_t *state) {
    state[START] = 1;
}
