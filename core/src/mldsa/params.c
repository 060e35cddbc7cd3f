#include "mldsa/params.h"

#define STEPS(n)                                                                                   \
    .gamma2 = (LK_MLDSA_Q - 1) / (2 * (n)),                                                        \
    .rounding = {(LK_MLDSA_Q - 1) / (n), (n) - 1,                                                  \
                 ((n) * (1ll << 48) + LK_MLDSA_Q / 2) / LK_MLDSA_Q}

/* clang-format off */
static const lk_mldsa_params sets[] = {
    {.set = LK_MLDSA_44, .k = 4, .l = 4, .eta = 2, .tau = 39, .beta = 78, .omega = 80,
     .challenge_bytes = 32, .eta_bits = 3, .z_bits = 18, .w1_bits = 6,
     .gamma1 = 1 << 17, STEPS(44)},
    {.set = LK_MLDSA_65, .k = 6, .l = 5, .eta = 4, .tau = 49, .beta = 196, .omega = 55,
     .challenge_bytes = 48, .eta_bits = 4, .z_bits = 20, .w1_bits = 4,
     .gamma1 = 1 << 19, STEPS(16)},
    {.set = LK_MLDSA_87, .k = 8, .l = 7, .eta = 2, .tau = 60, .beta = 120, .omega = 75,
     .challenge_bytes = 64, .eta_bits = 3, .z_bits = 20, .w1_bits = 4,
     .gamma1 = 1 << 19, STEPS(16)},
};
/* clang-format on */

const lk_mldsa_params *lk_mldsa_params_of(lk_mldsa_set set) {
    for (size_t i = 0; i < sizeof sets / sizeof sets[0]; i++) {
        if (sets[i].set == set) {
            return &sets[i];
        }
    }
    return NULL;
}
