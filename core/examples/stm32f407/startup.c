#include <stdint.h>
#include <string.h>

#include "board.h"

#define CPACR (*(volatile uint32_t *)0xe000ed88)
#define CPACR_FPU_FULL_ACCESS (0xfu << 20)

extern char stack_top[], data_start[], data_end[], data_image[], bss_start[], bss_end[];
int main(void);

static _Noreturn void halt(void) {
    for (;;) {
        __asm__ volatile("wfi");
    }
}

static void fault(void) {
    board_print("fault\n");
    halt();
}

void reset(void) {
    /* The library's assembly keeps values in the FPU's registers. */
    CPACR |= CPACR_FPU_FULL_ACCESS;
    __asm__ volatile("dsb\n\tisb" : : : "memory");
    memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    main();
    halt();
}

/* No interrupt is enabled, so the table ends after NMI and the four faults. */
__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[6])(void);
} vectors = {stack_top, {reset, fault, fault, fault, fault, fault}};
