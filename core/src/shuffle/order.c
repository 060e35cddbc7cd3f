#include "shuffle/order.h"

#include "common/ct.h"
#include "common/random.h"
#include "shuffle/shuffle.h"

static void permutation(uint8_t *order, unsigned count) {
    if (count == 128 || count == 256) {
        lk_shuffle_order(order, count, count);
        return;
    }
    order[0] = 0;
    for (unsigned i = 1; i < count; i++) {
        uint32_t j = lk_shuffle_draw(i + 1);
        order[i] = 0; /* j may be i */
        order[i] = order[j];
        order[j] = (uint8_t)i;
    }
}

static void start_index(uint8_t *order, unsigned count) {
    uint32_t next = lk_shuffle_draw(count);
    for (unsigned i = 0; i < count; i++) {
        next++;
        next &= lk_ct_mask_negative((int32_t)(next - count));
        order[i] = (uint8_t)next;
    }
}

static uint32_t coin_mask(void) {
    return lk_ct_mask_negative((int32_t)lk_random_word());
}

static void reverse(uint8_t *order, unsigned count) {
    uint32_t forwards = coin_mask();
    for (unsigned i = 0; i < count; i++) {
        order[i] = (uint8_t)lk_ct_select(forwards, i, count - 1 - i);
    }
}

/* The last row may be short. */
static void sweep_swap(uint8_t *order, unsigned count) {
    unsigned width = 1;
    while (width * width < count) {
        width++;
    }
    uint32_t by_rows = coin_mask();
    unsigned i = 0;
    for (unsigned column = 0; column < width; column++) {
        for (unsigned cell = column; cell < count; cell += width, i++) {
            order[i] = (uint8_t)lk_ct_select(by_rows, i, cell);
        }
    }
}

void lk_order_fill(lk_order_kind kind, uint8_t *order, unsigned count) {
    switch (kind) {
    case LK_ORDER_START_INDEX:
        start_index(order, count);
        break;
    case LK_ORDER_REVERSE:
        reverse(order, count);
        break;
    case LK_ORDER_SWEEP_SWAP:
        sweep_swap(order, count);
        break;
    default:
        permutation(order, count);
    }
}

lk_status lk_order_draw(lk_order_kind kind, uint8_t *order, size_t count) {
    if (!lk_order_kind_valid(kind) || count < 1 || count > LK_ORDER_MAX_COUNT) {
        return LK_ERROR_ARGUMENT;
    }
    lk_random_watch watch;
    lk_status status = lk_random_begin(&watch);
    if (status == LK_OK) {
        lk_order_fill(kind, order, (unsigned)count);
        status = lk_random_check(&watch);
    }
    if (status != LK_OK) {
        lk_wipe(order, count);
    }
    return status;
}
