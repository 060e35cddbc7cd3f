/* Keccak-f[1600] (FIPS 202, section 3), unprotected. */
#ifndef LK_KECCAK_KECCAK_H
#define LK_KECCAK_KECCAK_H

#include <stddef.h>
#include <stdint.h>

#include "config.h"

#define LK_KECCAK_LANES 25

/* Lane x + 5y. The C kernels keep a lane as it is. The M4 kernels keep its even bits in the first
 * word and its odd bits in the second, so the two sets do not mix. All zeros is the empty state. */
typedef union {
    uint64_t lanes[LK_KECCAK_LANES];
    uint32_t words[2 * LK_KECCAK_LANES];
} lk_keccak_state;

void lk_keccak_permute_c(lk_keccak_state *state);
void lk_keccak_permute_m4(lk_keccak_state *state);

/* XORs 8 * count bytes, at any alignment, into `count` lanes. */
void lk_keccak_xor_lanes_c(uint64_t *lanes, const void *in, size_t count);
void lk_keccak_xor_lanes_m4(uint64_t *lanes, const void *in, size_t count);

/* Writes `count` lanes as 8 * count bytes, at any alignment. */
void lk_keccak_read_lanes_c(const uint64_t *lanes, void *out, size_t count);
void lk_keccak_read_lanes_m4(const uint64_t *lanes, void *out, size_t count);

#define lk_keccak_permute LK_KERNEL(lk_keccak_permute)
#define lk_keccak_xor_lanes LK_KERNEL(lk_keccak_xor_lanes)
#define lk_keccak_read_lanes LK_KERNEL(lk_keccak_read_lanes)

#endif
