"""The notation in which encodings are written down.

A pattern lists an instruction's bits from the top, first halfword first: `0` and `1` are fixed,
`name:4` is a field of four bits and `name` one of a single bit. Parts with the same name are joined
in order. The fields, and any constants given with the pattern, are the arguments of its builder.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from leakline.isa.encodings.site import Site
from leakline.isa.instruction import Instruction

Builder = TypeVar("Builder", bound=Callable[..., Instruction])


class Part(NamedTuple):
    name: str
    position: int
    width: int
    ones: int


class Encoding:
    def __init__(
        self, pattern: str, builder: Callable[..., Instruction], constants: dict[str, object]
    ) -> None:
        self.pattern = pattern
        self.builder = builder
        self.constants = constants
        self.mask = 0
        self.value = 0
        self.parts: list[Part] = []
        position = 0
        for token in reversed(pattern.split()):
            if token[0] in "01":
                width = len(token)
                self.mask |= (1 << width) - 1 << position
                self.value |= int(token, 2) << position
            else:
                name, _, digits = token.partition(":")
                width = int(digits or 1)
                self.parts.insert(0, Part(name, position, width, (1 << width) - 1))
            position += width
        if position not in (16, 32):
            raise ValueError(f"{pattern!r} has {position} bits")
        self.size = position // 8

    def build(self, site: Site, bits: int) -> Instruction:
        fields: dict[str, int] = {}
        for name, position, width, ones in self.parts:
            fields[name] = fields.get(name, 0) << width | bits >> position & ones
        return self.builder(site, **fields, **self.constants)


class Group:
    """A decorator that collects encodings. A special case goes after the general one, and wins."""

    def __init__(self) -> None:
        self.entries: list[Encoding] = []

    def __call__(self, pattern: str, /, **constants: object) -> Callable[[Builder], Builder]:
        def register(builder: Builder) -> Builder:
            self.entries.append(Encoding(pattern, builder, constants))
            return builder

        return register
