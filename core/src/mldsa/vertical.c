#include "mldsa/vertical.h"

#include "common/ct.h"
#include "mldsa/ordered.h"
#include "shuffle/order.h"

/* In the order of a round's jobs. The second round has none for s1. */
enum { JOB_S2, JOB_T0, JOB_S1, JOBS };

static void transform_round(lk_mldsa_signer *signer, unsigned jobs, unsigned first,
                            unsigned count) {
    static const lk_mldsa_group groups[JOBS] = {LK_MLDSA_GROUP_S2, LK_MLDSA_GROUP_T0,
                                                LK_MLDSA_GROUP_S1};
    lk_mldsa_poly *const vectors[JOBS] = {signer->s2, signer->t0, signer->s1};
    uint8_t order[JOBS];
    lk_order_fill(LK_ORDER_PERMUTATION, order, jobs);
    for (unsigned step = 0; step < jobs; step++) {
        const lk_mldsa_span span = {&signer->hiding, groups[order[step]], first, count};
        lk_mldsa_vector_ntt(&span, vectors[order[step]] + first);
    }
    LK_WIPE(order);
}

void lk_mldsa_vertical_transform_key(lk_mldsa_signer *signer) {
    const unsigned k = signer->params->k, l = signer->params->l;
    transform_round(signer, JOBS, 0, l);
    if (k > l) {
        transform_round(signer, JOBS - 1, l, k - l);
    }
}

/* product = c factor; sum = term + sign product; `checked` is compared with `bound`. */
typedef struct {
    lk_mldsa_group group;
    const lk_mldsa_poly *factor, *term;
    lk_mldsa_poly *product, *sum, *checked;
    int32_t sign, bound;
    uint32_t *rejected;
} job;

static LK_NOINLINE void run(const lk_mldsa_signer *signer, const job *j, unsigned first,
                            unsigned count) {
    const lk_mldsa_span span = {&signer->hiding, j->group, first, count};
    lk_mldsa_signer_times_challenge(signer, &span, j->product, j->factor);
    lk_mldsa_walk walk;
    for (lk_mldsa_walk_begin(&walk, &span, LK_MLDSA_COEFFICIENTS); lk_mldsa_walk_next(&walk);) {
        unsigned i = walk.row;
        lk_mldsa_ordered_combine(j->sum + i, j->term + i, j->product + i, j->sign, walk.order);
    }
    *j->rejected |= lk_mldsa_vector_reaches(&span, j->checked, j->bound);
}

static uint32_t respond_round(lk_mldsa_signer *signer, unsigned jobs, unsigned first,
                              unsigned count) {
    const lk_mldsa_params *params = signer->params;
    lk_mldsa_poly *spare = signer->y_transformed, *y = signer->y, *w = signer->w + first;
    lk_mldsa_poly *t0 = signer->t0 + first, *ct0 = signer->products + first;
    uint32_t rejected = 0;
    /* The sum of the job for t0 is the dummy. Its term is data that the job handles anyway: another
     * secret would leak once more, and a known value would give the order away. */
    const job table[JOBS] = {
        [JOB_S2] = {.group = LK_MLDSA_GROUP_MIXED,
                    .factor = signer->s2 + first,
                    .term = w,
                    .product = spare,
                    .sum = w,
                    .checked = w,
                    .sign = -1,
                    .bound = params->gamma2 - params->beta,
                    .rejected = &rejected},
        [JOB_T0] = {.group = LK_MLDSA_GROUP_T0,
                    .factor = t0,
                    .term = t0,
                    .product = ct0,
                    .sum = spare,
                    .checked = ct0,
                    .sign = -1,
                    .bound = params->gamma2,
                    .rejected = &signer->ct0_rejected},
        [JOB_S1] = {.group = LK_MLDSA_GROUP_S1,
                    .factor = signer->s1,
                    .term = y,
                    .product = spare,
                    .sum = y,
                    .checked = y,
                    .sign = 1,
                    .bound = params->gamma1 - params->beta,
                    .rejected = &rejected},
    };
    uint8_t order[JOBS];
    lk_order_fill(LK_ORDER_PERMUTATION, order, jobs);
    for (unsigned step = 0; step < jobs; step++) {
        run(signer, &table[order[step]], first, count);
    }
    LK_WIPE(order);
    return rejected;
}

uint32_t lk_mldsa_vertical_respond(lk_mldsa_signer *signer) {
    const unsigned k = signer->params->k, l = signer->params->l;
    signer->has_ct0 = true;
    signer->ct0_rejected = 0;
    uint32_t rejected = respond_round(signer, JOBS, 0, l);
    if (k > l) {
        rejected |= respond_round(signer, JOBS - 1, l, k - l);
    }
    return rejected;
}
