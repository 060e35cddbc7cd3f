/* Vertical shuffling (Lee et al., algorithm 3): the work on s1, s2 and t0 is cut into jobs that
 * run the same instructions, and the jobs go in a fresh, uniformly random order. Three jobs take
 * the first l polynomials, and two more the other k - l of s2 and t0. */
#ifndef LK_MLDSA_VERTICAL_H
#define LK_MLDSA_VERTICAL_H

#include "mldsa/signer.h"

/* The NTTs of s1, s2 and t0. */
void lk_mldsa_vertical_transform_key(lk_mldsa_signer *signer);

/* z, w0 - c s2 and c t0, from a y outside the NTT domain. Returns 1 if one of the first two is out
 * of bounds. Unlike the paper's, no job ends the attempt early: that would tell which it was. */
uint32_t lk_mldsa_vertical_respond(lk_mldsa_signer *signer);

#endif
