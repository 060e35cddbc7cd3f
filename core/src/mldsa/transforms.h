/* The NTTs of one operation, with the watch on the randomness that they draw. */
#ifndef LK_MLDSA_TRANSFORMS_H
#define LK_MLDSA_TRANSFORMS_H

#include "common/protection.h"
#include "common/random.h"
#include "mldsa/ntt.h"

typedef struct {
    lk_ntt_protection protection;
    lk_random_watch watch;
} lk_mldsa_transforms;

/* Plain transforms draw nothing, so they need no random source. */
LK_INLINE lk_status lk_mldsa_transforms_begin(lk_mldsa_transforms *transforms,
                                              lk_ntt_protection protection) {
    *transforms = (lk_mldsa_transforms){.protection = protection};
    if (!lk_ntt_protection_valid(protection)) {
        return LK_ERROR_ARGUMENT;
    }
    return protection == LK_NTT_PLAIN ? LK_OK : lk_random_begin(&transforms->watch);
}

LK_INLINE bool lk_mldsa_transforms_failed(const lk_mldsa_transforms *transforms) {
    return transforms->protection != LK_NTT_PLAIN && lk_random_check(&transforms->watch) != LK_OK;
}

/* These return false if the random source has failed, and then the caller stops. */

LK_MUST_CHECK LK_INLINE bool lk_mldsa_forward(const lk_mldsa_transforms *transforms,
                                              lk_mldsa_poly *poly) {
    lk_mldsa_ntt(transforms->protection, poly);
    return !lk_mldsa_transforms_failed(transforms);
}

LK_MUST_CHECK LK_INLINE bool lk_mldsa_inverse(const lk_mldsa_transforms *transforms,
                                              lk_mldsa_poly *poly) {
    lk_mldsa_intt(transforms->protection, poly);
    return !lk_mldsa_transforms_failed(transforms);
}

#endif
