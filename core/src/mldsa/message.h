/* The three ways to name what is signed, and the hash mu that they lead to. */
#ifndef LK_MLDSA_MESSAGE_H
#define LK_MLDSA_MESSAGE_H

#include <stdbool.h>

#include "mldsa/params.h"

typedef struct {
    enum { LK_MLDSA_PURE, LK_MLDSA_FORMATTED, LK_MLDSA_MU } form;
    const uint8_t *bytes; /* M, M' or mu */
    size_t length;
    const uint8_t *context; /* for LK_MLDSA_PURE */
    size_t context_length;
} lk_mldsa_message;

LK_INLINE bool lk_mldsa_message_valid(const lk_mldsa_message *message) {
    return message->context_length <= LK_MLDSA_MAX_CONTEXT_BYTES;
}

/* `message` must be valid. `tr` is not read if it is a mu already. */
void lk_mldsa_hash_message(uint8_t mu[LK_MLDSA_MU_BYTES], const lk_mldsa_message *message,
                           const uint8_t tr[LK_MLDSA_HASH_BYTES]);

#endif
