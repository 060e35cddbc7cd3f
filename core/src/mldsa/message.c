#include "mldsa/message.h"

#include <string.h>

#include "common/ct.h"
#include "keccak/sha3.h"

void lk_mldsa_hash_message(uint8_t mu[LK_MLDSA_MU_BYTES], const lk_mldsa_message *message,
                           const uint8_t tr[LK_MLDSA_HASH_BYTES]) {
    if (message->form == LK_MLDSA_MU) {
        memcpy(mu, message->bytes, LK_MLDSA_MU_BYTES);
        return;
    }
    lk_sponge sponge;
    lk_shake256_init(&sponge);
    lk_sponge_absorb(&sponge, tr, LK_MLDSA_HASH_BYTES);
    if (message->form == LK_MLDSA_PURE) {
        const uint8_t header[2] = {0, (uint8_t)message->context_length};
        lk_sponge_absorb(&sponge, header, sizeof header);
        lk_sponge_absorb(&sponge, message->context, message->context_length);
    }
    lk_sponge_absorb(&sponge, message->bytes, message->length);
    lk_sponge_finish(&sponge);
    lk_sponge_squeeze(&sponge, mu, LK_MLDSA_MU_BYTES);
    LK_WIPE(sponge); /* the message may be confidential */
}
