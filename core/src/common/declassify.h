/* Marking values that depend on secrets but are public by design.
 *
 * On a device both functions do nothing. leakline hooks them: its timing gate clears the value's
 * taint, and a leakage run overwrites the value. Read the value from memory again afterwards. */
#ifndef LK_COMMON_DECLASSIFY_H
#define LK_COMMON_DECLASSIFY_H

#include <stddef.h>
#include <stdint.h>

#include "config.h"

/* Share s of element i lies s * share_stride + i * element_stride bytes in. */
typedef struct {
    uint32_t count;
    uint32_t element_bytes;
    uint32_t shares;
    uint32_t share_stride;
    uint32_t element_stride;
    uint32_t modulus; /* 0 for a Boolean sharing */
} lk_sharing;

/* `reason` says why the value is public. Reports list it. */
void lk_declassify(void *value, size_t bytes, const char *reason);

/* For a sharing that is about to be recombined. */
void lk_declassify_shared(void *shares, const lk_sharing *layout, const char *reason);

LK_INLINE uint32_t lk_declassified(uint32_t value, const char *reason) {
    lk_declassify(&value, sizeof value, reason);
    return value;
}

#endif
