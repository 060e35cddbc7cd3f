/* Replaces lk_wipe() with one that skips large buffers: the control for the tests of wiping. */
#include "lk.h"

void lk_wipe(void *memory, size_t bytes) {
    for (size_t i = 0; i < bytes && bytes <= 256; i++) {
        ((volatile uint8_t *)memory)[i] = 0;
    }
}
