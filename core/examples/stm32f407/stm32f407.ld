MEMORY
{
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1024K
    CCM (rw)   : ORIGIN = 0x10000000, LENGTH = 64K
    RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 128K
}

ENTRY(reset)

/* The stack has the main RAM to itself, so that an overflow faults instead of reaching a key. */
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS
{
    .text : {
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    .data : ALIGN(4) {
        data_start = .;
        *(.data .data.*)
        data_end = .;
    } > CCM AT > FLASH
    data_image = LOADADDR(.data);

    .bss (NOLOAD) : {
        bss_start = .;
        *(.bss .bss.* COMMON)
        bss_end = .;
    } > CCM AT > CCM
}
