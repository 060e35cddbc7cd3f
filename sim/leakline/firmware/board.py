"""Boards are data: a memory map and a random generator."""

from typing import Literal

from leakline.scenario.schema import Table


class Region(Table):
    name: str
    kind: Literal["flash", "ram", "registers"]  # registers read back what was written
    address: int
    size: int  # address and size are multiples of 1 KiB

    @property
    def end(self) -> int:
        return self.address + self.size


class Generator(Table):
    """The STM32 RNG: CR, SR and DR at offsets 0, 4 and 8 of a 1 KiB block."""

    address: int
    cycles_per_word: int


class Board(Table):
    """The first RAM region holds the program's data and the stack."""

    name: str
    description: str = ""
    regions: tuple[Region, ...]
    rng: Generator
