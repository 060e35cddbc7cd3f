/* Drives the sponge for test_keccak.py, in one call, so that the M4 can run it too. */
#include "keccak/sha3.h"

static void (*const starts[])(lk_sponge *) = {lk_shake128_init, lk_shake256_init, lk_sha3_256_init,
                                              lk_sha3_512_init};

/* `pieces` lists the sizes to absorb and then to squeeze, one message after another, in which each
 * list ends with 255. Messages and outputs lie end to end, and so at every alignment. */
void probe_pieces(uint32_t algorithm, uint8_t *out, const uint8_t *in, const uint8_t *pieces,
                  size_t messages) {
    for (size_t i = 0; i < messages; i++) {
        lk_sponge sponge;
        starts[algorithm](&sponge);
        for (; *pieces != 255; in += *pieces++) {
            lk_sponge_absorb(&sponge, in, *pieces);
        }
        lk_sponge_finish(&sponge);
        for (pieces++; *pieces != 255; out += *pieces++) {
            lk_sponge_squeeze(&sponge, out, *pieces);
        }
        pieces++;
    }
}

void probe_blocks(uint32_t *words, const uint8_t *in, size_t bytes) {
    lk_sponge sponge;
    lk_shake128_init(&sponge);
    lk_sponge_absorb(&sponge, in, bytes);
    lk_sponge_finish(&sponge);
    lk_sponge_squeeze_blocks(&sponge, words, 2);
    lk_sponge_squeeze_blocks(&sponge, words + 2 * LK_SHAKE128_RATE / 4, 1);
}

/* A control for the test of the stack. */
void probe_careless_permute(lk_keccak_state *state) {
    volatile lk_keccak_state copy = *state;
    lk_keccak_permute(state);
    (void)copy.words[0];
}
