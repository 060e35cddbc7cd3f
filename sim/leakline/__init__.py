"""Gate Cortex-M4 code on correctness, cycles, constant time and simulated power leakage."""

__version__ = "0.1.0"
