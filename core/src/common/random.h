/* Drawing from lk_random_fill() without checking each draw.
 *
 * An entry point calls lk_random_begin() before it touches a secret, and lk_random_check() before
 * it releases or declassifies a result. Everything in between just draws. A failed draw is counted
 * and yields filler, which lets rejection loops end but is not fit for a seed or a result. */
#ifndef LK_COMMON_RANDOM_H
#define LK_COMMON_RANDOM_H

#include "config.h"
#include "lk.h"

typedef struct {
    uint32_t failures;
} lk_random_watch;

/* Starts a watch, and draws one word, so that a dead source is found while nothing is exposed.
 * An operation that draws nothing does not call it, and needs no source. */
LK_MUST_CHECK lk_status lk_random_begin(lk_random_watch *watch);

/* LK_ERROR_RANDOM if a draw has failed since lk_random_begin(), in any thread. It is cheap: long
 * operations call it between their steps, so as to stop soon after the masks do. */
LK_MUST_CHECK lk_status lk_random_check(const lk_random_watch *watch);

/* Draw several words at a time where you can: the call costs more than a word does. */
void lk_random_words(uint32_t *words, size_t count);
uint32_t lk_random_word(void);

/* For seeds: needs no watch, and zeroes `out` on failure. Draws ceil(bytes / 4) words. */
LK_MUST_CHECK lk_status lk_random_bytes(uint8_t *out, size_t bytes);

#endif
