"""The cycles gate: Renode confirms the run, and the timing model prices its path."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from leakline.engines.renode import NOT_INSTALLED, Renode
from leakline.errors import LeaklineError
from leakline.gates.breakdown import by_function
from leakline.gates.confirmation import confirm
from leakline.gates.context import Recording, Subject
from leakline.gates.results import CyclesResult, Finding
from leakline.isa import timing
from leakline.scenario.schema import Cycles

LONGEST_TRACED_RUN = 20_000_000


def judge(subject: Subject, renode: Renode) -> CyclesResult:
    core = subject.firmware.core
    if core not in timing.TIMED_CORES:
        raise subject.error(
            f"there are no timing rules for {core}, only for {', '.join(timing.TIMED_CORES)}: "
            "remove the [cycles] table to run the other gates"
        )
    if subject.options.strict and not renode.available:
        raise LeaklineError(f"--strict takes cycles from Renode only. {NOT_INSTALLED}")

    recording = subject.record()
    result = _measure(subject, recording)
    if renode.available:
        traced = len(recording.path) <= LONGEST_TRACED_RUN
        result.engine_reason = confirm(subject, recording, renode, traced)
    else:
        traced, result.engine_reason = False, NOT_INSTALLED
    result.engine = "unicorn" if result.engine_reason else "renode"
    result.traced = traced and not result.engine_reason

    result.findings = list(_overruns(subject, result))
    if result.findings:
        result.verdict = "fail"
        result.message = "; ".join(finding.message for finding in result.findings)
    return result


def _price(subject: Subject, recording: Recording) -> NDArray[np.uint16]:
    """The cycles of each step. The store that starts the coprocessor waits for it."""
    steps = timing.price(recording.path, subject.program.instruction).astype(np.uint16)
    if keccak := subject.firmware.board.keccak:
        np.add.at(steps, recording.permutations, keccak.cycles)
    return steps


def _measure(subject: Subject, recording: Recording) -> CyclesResult:
    path, firmware = recording.path, subject.firmware
    counted = np.zeros(len(path), np.bool_)
    for first, last in recording.counted:
        counted[first:last] = True
    if not counted.any():
        raise subject.error("the run never entered the window, so there are no cycles to count")

    instruction_at = subject.program.instruction
    steps = _price(subject, recording)
    profile = by_function(path, steps, counted, instruction_at, firmware.function_at)
    cycles = sum(row.cycles for row in profile)
    instructions = sum(row.instructions for row in profile)
    random_words = recording.counted_random_words
    budgets = subject.scenario.cycles or Cycles()
    return CyclesResult(
        verdict="pass",
        message=f"{cycles:,} modelled cycles for {instructions:,} instructions",
        cycles=cycles,
        instructions=instructions,
        random_words=random_words,
        cycles_with_random=cycles + random_words * firmware.board.rng.cycles_per_word,
        stack_bytes=recording.stack_bytes,
        code_bytes=firmware.code_bytes,
        budget=budgets.budget,
        stack_budget=budgets.stack_budget,
        code_budget=budgets.code_budget,
        profile=profile,
    )


def _overruns(subject: Subject, result: CyclesResult) -> Iterator[Finding]:
    place = subject.place(subject.firmware.symbol(subject.scenario.function).address)
    for used, budget, unit, key in (
        (result.cycles, result.budget, "cycles", "budget"),
        (result.stack_bytes, result.stack_budget, "bytes of stack", "stack_budget"),
        (result.code_bytes, result.code_budget, "bytes of code", "code_budget"),
    ):
        if used is not None and budget is not None and used > budget:
            yield Finding(
                **place.model_dump(),
                message=f"{used:,} {unit}, {used - budget:,} over the budget of {budget:,}",
                repair=f"If the growth is intended, raise `{key}` under [cycles].",
            )
