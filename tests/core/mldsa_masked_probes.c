/* The macros of lk_mldsa_masked.h, as functions. */
#include "lk_mldsa_masked.h"

uint32_t probe_key_words(lk_mldsa_set set, unsigned shares) {
    return LK_MLDSA_MASKED_KEY_WORDS(set, shares);
}

uint32_t probe_workspace_words(lk_mldsa_set set, unsigned shares) {
    return LK_MLDSA_MASKED_WORKSPACE_WORDS(set, shares);
}
