"""Boards are data: a memory map, a random generator and perhaps a Keccak coprocessor."""

import itertools
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from leakline.firmware.call import FIRST_ADDRESS
from leakline.scenario import limits
from leakline.scenario.document import Document, nearest
from leakline.scenario.fields import InvalidKey, Natural, Table
from leakline.scenario.load import key_error
from leakline.scenario.schema import Scenario

SHIPPED = Path(__file__).with_name("boards")
PERIPHERAL_BYTES = limits.KIB

Address = Annotated[int, Field(ge=0, lt=2**32, multiple_of=limits.KIB)]


class Region(Table):
    name: Annotated[str, Field(pattern=r"^[\w-]+$")]
    kind: Literal["flash", "ram", "registers"]  # registers read back what was written
    address: Address
    size: Annotated[int, Field(gt=0, multiple_of=limits.KIB)]

    @property
    def end(self) -> int:
        return self.address + self.size


class Generator(Table):
    """The STM32 RNG: CR, SR and DR at offsets 0, 4 and 8 of a 1 KiB block."""

    address: Address
    cycles_per_word: Natural


class Keccak(Table):
    """A 1 KiB block with the state at offset 0. A 32-bit store to offset 0x100 permutes it."""

    address: Address
    cycles: Annotated[Natural, Field(le=limits.COPROCESSOR_CYCLES)]  # of one permutation


class Board(Table):
    """The first RAM region holds the program's data and the stack."""

    name: str
    description: str = ""
    regions: Annotated[tuple[Region, ...], Field(max_length=32)]
    rng: Generator
    keccak: Keccak | None = None

    def regions_of(self, kind: str) -> list[Region]:
        return [region for region in self.regions if region.kind == kind]

    def region_at(self, address: int) -> Region | None:
        return next((r for r in self.regions if r.address <= address < r.end), None)

    def peripheral_at(self, address: int) -> str | None:
        """What lies at an address outside the regions, in words."""
        for name, block in (
            ("the random generator", self.rng),
            ("the Keccak coprocessor", self.keccak),
        ):
            if block and 0 <= address - block.address < PERIPHERAL_BYTES:
                return name
        return None

    @model_validator(mode="after")
    def _is_a_memory_map(self) -> Self:
        if not self.regions_of("flash") or not self.regions_of("ram"):
            raise InvalidKey("needs a flash and a RAM region", "regions")
        if sum(region.size for region in self.regions) > limits.BOARD_BYTES:
            raise InvalidKey(f"exceed the limit of {limits.BOARD_BYTES:,} bytes", "regions")
        ordered = sorted(self.regions, key=lambda region: region.address)
        for lower, upper in itertools.pairwise(ordered):
            if lower.end > upper.address:
                raise InvalidKey(f"`{lower.name}` and `{upper.name}` overlap", "regions")
        if ordered[-1].end >= 2**32:
            raise InvalidKey(f"`{ordered[-1].name}` must end below 4 GiB", "regions")
        if any(region.address < FIRST_ADDRESS for region in self.regions_of("ram")):
            raise InvalidKey("RAM cannot start at address 0", "regions")
        for key, block in (("rng", self.rng), ("keccak", self.keccak)):
            if block and (region := self.region_at(block.address)):
                raise InvalidKey(f"lies inside `{region.name}`", key, "address")
        if self.keccak and self.keccak.address == self.rng.address:
            raise InvalidKey("is that of `rng`", "keccak", "address")
        return self


def load_board(name: str) -> Board:
    """A shipped board by its name, or any board by the path of its file."""
    is_file = name.lower().endswith(".toml")
    document = Document.read(Path(name) if is_file else SHIPPED / f"{name}.toml")
    return document.validate(Board, document.table)


def board_of(scenario: Scenario) -> Board:
    names = sorted(file.stem for file in SHIPPED.glob("*.toml"))
    if scenario.board not in names and not scenario.board.lower().endswith(".toml"):
        message = f"there is no board {scenario.board!r}{nearest(scenario.board, names)}"
        raise key_error(scenario, ("board",), message)
    return load_board(scenario.board)
