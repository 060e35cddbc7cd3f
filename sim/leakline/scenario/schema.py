"""The scenario format, after its matrix has been expanded."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from leakline.scenario.datatype import DataType

Profile = Literal["quick", "pr", "nightly"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Shared(Table):
    """A value in memory, and how it is split into shares."""

    type: DataType
    sharing: Literal["boolean", "arithmetic"] | None = None
    modulus: int | None = None
    layout: Literal["consecutive", "interleaved"] = "consecutive"


class Argument(Shared):
    name: str
    role: Literal["secret", "public", "random", "output"]
    by: Literal["pointer", "value", "return"] = "pointer"
    bytes: int | None = None
    fixed: int | tuple[int, ...] | None = None
    range: tuple[int, int] | None = None  # both ends included
    in_place: bool = False  # an input whose buffer holds an output afterwards


class Declassification(Shared):
    """A value that is public by design, in code that does not call lk_declassify."""

    at: str  # a symbol, or symbol+offset: applies before that instruction
    reason: str
    in_register: str | None = None  # exactly one of these three
    pointer: str | None = None  # the register that holds its address
    variable: str | None = None


class SecretRandom(Table):
    """A function whose draws from the generator are secrets rather than masks."""

    function: str
    shares: int = 1  # this many words in a row are a Boolean sharing of one secret word


class Library(Table):
    """An archive that its own Makefile builds: make -C directory BUILD=<dir> <dir>/archive."""

    directory: Path
    archive: str
    variables: dict[str, str] = {}


class Correctness(Table):
    reference: str  # "file.py:function"
    cases: int | None = None


class Cycles(Table):
    budget: int | None = None
    stack_budget: int | None = None
    code_budget: int | None = None


class Timing(Table):
    cases: int | None = None


class Leakage(Table):
    models: tuple[str, ...] = ("m4",)  # names of shipped models, or paths of .toml files
    traces: int = 10_000
    nightly_traces: int | None = None  # ten times `traces` unless given
    order: int = 1
    threshold: float | None = None
    expect: Literal["clean", "leak"] = "clean"


class Scenario(Table):
    """Paths are absolute once loaded."""

    file: Path  # set by the loader; not a key
    name: str
    description: str = ""
    profile: Profile = "pr"  # the lightest profile that includes it
    function: str
    sources: tuple[Path, ...] = ()
    elf: Path | None = None
    library: Library | None = None
    include: tuple[Path, ...] = ()
    defines: dict[str, str | int] = {}
    flags: tuple[str, ...] = ()
    board: str = "stm32f407"  # the name of a shipped board, or the path of a .toml file
    shares: int = 1
    max_instructions: int = 100_000_000
    args: tuple[Argument, ...] = ()
    declassify: tuple[Declassification, ...] = ()
    secret_random: tuple[SecretRandom, ...] = ()
    correctness: Correctness | None = None
    cycles: Cycles | None = None
    timing: Timing = Timing()
    leakage: Leakage | None = None
