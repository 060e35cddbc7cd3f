/* Runs the scheme on a stack that the test can read afterwards. */
#include <ucontext.h>

#include "../experiments/power_of_two/pow2.h"

static struct {
    uint8_t *signature, *open_key;
    uint32_t *secret;
    unsigned shares;
    lk_status status;
} call;

static void run(void) {
    call.status = call.signature == NULL ? lk_pow2_keygen(call.open_key, call.secret, call.shares)
                                         : lk_pow2_sign(call.signature, NULL, 0, call.open_key,
                                                        call.secret, call.shares);
}

/* Signs the empty message or, without a signature, generates a key. */
lk_status on_stack(void *stack, size_t bytes, uint8_t *signature, uint8_t *open_key,
                   uint32_t *secret, unsigned shares) {
    ucontext_t caller, callee;
    call.signature = signature;
    call.open_key = open_key;
    call.secret = secret;
    call.shares = shares;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    callee.uc_link = &caller;
    makecontext(&callee, run, 0);
    swapcontext(&caller, &callee);
    return call.status;
}
