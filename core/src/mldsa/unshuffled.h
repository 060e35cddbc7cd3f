/* The arithmetic of ordered.h in sequence, where the fastest code does other arithmetic: it merges
 * layers of the NTT, and reduces a row of products once. Shuffling is measured against these. */
#ifndef LK_MLDSA_UNSHUFFLED_H
#define LK_MLDSA_UNSHUFFLED_H

#include "mldsa/poly.h"

void lk_mldsa_layered_ntt_c(lk_mldsa_poly *poly);
void lk_mldsa_layered_ntt_m4(lk_mldsa_poly *poly);
#define lk_mldsa_layered_ntt LK_KERNEL(lk_mldsa_layered_ntt)

void lk_mldsa_layered_intt_c(lk_mldsa_poly *poly);
void lk_mldsa_layered_intt_m4(lk_mldsa_poly *poly);
#define lk_mldsa_layered_intt LK_KERNEL(lk_mldsa_layered_intt)

lk_mldsa_product lk_mldsa_accumulate_c, lk_mldsa_accumulate_m4;
#define lk_mldsa_accumulate LK_KERNEL(lk_mldsa_accumulate)

void lk_mldsa_reduce_all(lk_mldsa_poly *a);

#endif
