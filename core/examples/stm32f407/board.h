#ifndef BOARD_H
#define BOARD_H

/* Starts the RNG's clock, and USART2 on PA2 at 115200 baud. The core stays at 16 MHz. */
void board_start(void);

void board_print(const char *text);

#endif
