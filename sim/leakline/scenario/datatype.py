"""Integer types and arrays of them, as in "u32" or "i16[3][256]"."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic_core import CoreSchema, core_schema

from leakline.scenario import limits

_SPELLING = re.compile(r"(u|i|s|uint|int)(8|16|32|64)(?:_t)?((?:\[[0-9]{1,20}\])*)")


@dataclass(frozen=True)
class DataType:
    bits: int
    signed: bool
    shape: tuple[int, ...] = ()

    @classmethod
    def parse(cls, text: object) -> "DataType":
        if isinstance(text, DataType):
            return text
        match = isinstance(text, str) and _SPELLING.fullmatch("".join(text.lower().split()))
        if not match:
            raise ValueError(
                f"{text!r} is not a type; use u8, u16, u32, u64, i8, i16, i32 or i64, "
                'or an array such as "i16[3][256]"'
            )
        shape = tuple(int(length) for length in re.findall(r"\d+", match[3]))
        parsed = cls(int(match[2]), not match[1].startswith("u"), shape)
        if 0 in shape:
            raise ValueError(f"{parsed} has no elements")
        if len(shape) > limits.DIMENSIONS:
            raise ValueError(f"{parsed} has more than {limits.DIMENSIONS} dimensions")
        if parsed.size > limits.BUFFER_BYTES:
            raise ValueError(f"{parsed} is larger than the limit of {limits.BUFFER_BYTES:,} bytes")
        return parsed

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def element_size(self) -> int:
        return self.bits // 8

    @property
    def size(self) -> int:
        return self.count * self.element_size

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"<{'i' if self.signed else 'u'}{self.element_size}")

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.bits) - 1

    def __str__(self) -> str:
        return f"{'i' if self.signed else 'u'}{self.bits}" + "".join(f"[{n}]" for n in self.shape)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            cls.parse,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.to_string_ser_schema(when_used="always"),
        )
