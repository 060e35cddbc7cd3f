"""What each gate says. These classes are the `gates` of a scenario in report.json."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Verdict = Literal["pass", "fail", "error", "skipped"]


class Record(BaseModel):
    # Later releases may add keys, and JSON has no NaN or Infinity.
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)


class Place(Record):
    """An instruction, and the source line that it came from where DWARF tells."""

    file: str | None = None
    line: int | None = None
    function: str | None = None
    address: int | None = None
    instruction: str | None = None


class Finding(Place):
    message: str
    repair: str | None = None
    stack: list[Place] = []  # call sites, outermost first
    count: int = 1  # how many visits or cases were grouped into this finding


class Leak(Finding):
    model: str
    component: str
    t: float
    earlier: Place | None = None  # the instruction whose value it collided with
    partners: list[Place] = []  # the other instructions of a higher-order finding


class Declaration(Place):
    """A value that was declared public."""

    reason: str
    bytes: int


class GateResult(Record):
    verdict: Verdict
    message: str | None = None  # one line for a pass or fail; the cause of an error or skip
    engine: str | None = None
    engine_reason: str | None = None  # why not the engine that was preferred
    seconds: float = 0.0


class CorrectnessResult(GateResult):
    cases: int = 0
    findings: list[Finding] = []


class FunctionCycles(Record):
    function: str
    cycles: int  # without its callees
    inclusive_cycles: int
    instructions: int
    calls: int


class CyclesResult(GateResult):
    cycles: int | None = None
    instructions: int | None = None
    random_words: int | None = None
    cycles_with_random: int | None = None  # at the board's cost per word
    stack_bytes: int | None = None
    code_bytes: int | None = None
    budget: int | None = None
    stack_budget: int | None = None
    code_budget: int | None = None
    traced: bool | None = None  # whether the priced path is Renode's own
    profile: list[FunctionCycles] = []
    findings: list[Finding] = []


class TimingResult(GateResult):
    cases: int = 0
    findings: list[Finding] = []
    declassified: list[Declaration] = []


class Span(Record):
    function: str
    first: int  # positions on the t-trace, both included
    last: int


class LeakageTest(Record):
    """One t-test: one model, one fixed value."""

    model: str
    fixed: str  # "zero", "seeded" or "given"
    samples: int
    max_t: float
    threshold: float
    detectable_effect: float | None = None  # in standard deviations, with 90% power
    control_t: float | None = None
    t_trace: list[tuple[int, float]] = []  # (instruction position, t), thinned to its peaks
    functions: list[Span] = []
    growth: list[tuple[int, float]] = []  # (traces, max |t|)


class LeakageResult(GateResult):
    expect: Literal["clean", "leak"] = "clean"
    traces: int = 0
    order: int = 1
    models: list[str] = []
    skipped_models: dict[str, str] = {}  # with the reason
    instructions: int | None = None
    max_t: float | None = None
    threshold: float | None = None
    detectable_effect: float | None = None
    tests: list[LeakageTest] = []
    findings: list[Leak] = []
    findings_omitted: int = 0
    declassified: list[Declaration] = []
    notes: list[str] = []  # limits of this verdict
