"""The bit patterns of ARMv7E-M with FPv4-SP, one module for each group of instructions."""

from leakline.isa.encodings import arithmetic, control, dsp, floating_point, memory

ENCODINGS = (
    *arithmetic.encoding.entries,
    *control.encoding.entries,
    *dsp.encoding.entries,
    *floating_point.encoding.entries,
    *memory.encoding.entries,
)
