#include "board.h"

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define RCC_CR REGISTER(0x40023800)
#define RCC_PLLCFGR REGISTER(0x40023804)
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_AHB2ENR REGISTER(0x40023834)
#define RCC_APB1ENR REGISTER(0x40023840)
#define GPIOA_MODER REGISTER(0x40020000)
#define GPIOA_AFRL REGISTER(0x40020020)
#define USART2_SR REGISTER(0x40004400)
#define USART2_DR REGISTER(0x40004404)
#define USART2_BRR REGISTER(0x40004408)
#define USART2_CR1 REGISTER(0x4000440c)

#define CORE_HZ 16000000u
#define BAUD 115200u

enum {
    PLL_FIELDS = 0x0f437fff,
    PLL_48_MHZ = 16 | 192 << 6 | 4 << 24, /* 16 MHz / M * N / Q */
    PLL_ON = 1 << 24,
    PLL_READY = 1 << 25,
    GPIOA_CLOCK = 1 << 0,
    RNG_CLOCK = 1 << 6,
    USART2_CLOCK = 1 << 17,
    PA2_ALTERNATE = 2 << 4,
    PA2_USART2 = 7 << 8,
    USART_TRANSMITTER_ON = 1 << 13 | 1 << 3,
    USART_EMPTY = 1 << 7,
};

void board_start(void) {
    /* The RNG runs on the PLL's 48 MHz output. The library switches the RNG itself on. */
    RCC_PLLCFGR = (RCC_PLLCFGR & ~(uint32_t)PLL_FIELDS) | PLL_48_MHZ;
    RCC_CR |= PLL_ON;
    while (!(RCC_CR & PLL_READY)) {
    }
    RCC_AHB2ENR |= RNG_CLOCK;

    RCC_AHB1ENR |= GPIOA_CLOCK;
    RCC_APB1ENR |= USART2_CLOCK;
    (void)RCC_APB1ENR; /* a peripheral's clock takes two cycles to start */
    GPIOA_AFRL |= PA2_USART2;
    GPIOA_MODER |= PA2_ALTERNATE;
    USART2_BRR = (CORE_HZ + BAUD / 2) / BAUD;
    USART2_CR1 = USART_TRANSMITTER_ON;
}

void board_print(const char *text) {
    for (; *text != '\0'; text++) {
        while (!(USART2_SR & USART_EMPTY)) {
        }
        USART2_DR = (uint8_t)*text;
    }
}
