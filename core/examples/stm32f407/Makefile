# Builds $(BUILD)/example.elf for an STM32F407, with the two NTT variants that main.c uses.

BUILD ?= ../../build/example
CROSS ?= arm-none-eabi-
CORE := ../..

output := $(abspath $(BUILD))
library := $(output)/m4/liblk.a
sources := main.c board.c startup.c

$(output)/example.elf: $(sources) board.h stm32f407.ld $(wildcard $(CORE)/include/*.h) $(library)
	$(CROSS)gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 \
		-std=c11 -O2 -g -Wall -Wextra -Werror -I$(CORE)/include \
		-nostartfiles --specs=nano.specs -T stm32f407.ld -Wl,--gc-sections \
		$(sources) $(library) -o $@

$(library): FORCE
	$(MAKE) -C $(CORE) BUILD=$(output) FAMILIES="mlkem mldsa shuffle" \
		NTT_VARIANTS="full-shuffled coarse-masked" m4

.PHONY: FORCE
