#include "common/random.h"

#include <stdatomic.h>
#include <string.h>

/* Only ever counts up, so that no operation can clear a failure that another has yet to see. */
static atomic_uint failures;

static uint32_t failure_count(void) {
    return atomic_load_explicit(&failures, memory_order_relaxed);
}

/* The finalizer of MurmurHash3: a bijection whose outputs look uniform on a counter. */
static uint32_t scramble(uint32_t x) {
    x = (x ^ x >> 16) * 0x85ebca6bu;
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return x ^ x >> 16;
}

static LK_NOINLINE __attribute__((cold)) void record_failure(uint32_t *words, size_t count) {
    uint32_t start = scramble(atomic_fetch_add_explicit(&failures, 1, memory_order_relaxed));
    for (size_t i = 0; i < count; i++) {
        words[i] = scramble(start + (uint32_t)i + 1);
    }
}

void lk_random_words(uint32_t *words, size_t count) {
    if (lk_random_fill(words, count) != LK_OK) {
        record_failure(words, count);
    }
}

uint32_t lk_random_word(void) {
    uint32_t word;
    if (lk_random_fill(&word, 1) != LK_OK) {
        record_failure(&word, 1);
    }
    return word;
}

lk_status lk_random_begin(lk_random_watch *watch) {
    watch->failures = failure_count();
    (void)lk_random_word();
    return lk_random_check(watch);
}

lk_status lk_random_check(const lk_random_watch *watch) {
    return failure_count() == watch->failures ? LK_OK : LK_ERROR_RANDOM;
}

lk_status lk_random_bytes(uint8_t *out, size_t bytes) {
    uint32_t words[8];
    lk_status status = LK_OK;
    for (size_t done = 0; done < bytes; done += sizeof words) {
        size_t part = bytes - done < sizeof words ? bytes - done : sizeof words;
        if (lk_random_fill(words, (part + 3) / 4) != LK_OK) {
            lk_wipe(out, bytes);
            status = LK_ERROR_RANDOM;
            break;
        }
        memcpy(out + done, words, part);
    }
    lk_wipe(words, sizeof words);
    return status;
}
