"""The cycles gate: Renode confirms the run, and the timing model prices its path."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from leakline.engines.renode import NOT_INSTALLED, Renode, Reply, Request
from leakline.errors import LeaklineError
from leakline.firmware.call import FIRST_ADDRESS
from leakline.gates.breakdown import by_function
from leakline.gates.context import Recording, Subject
from leakline.gates.results import CyclesResult, Finding
from leakline.isa import timing
from leakline.isa.instruction import S0
from leakline.paths import shown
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
        result.engine = "renode"
        result.traced = len(recording.path) <= LONGEST_TRACED_RUN
        _confirm(subject, recording, _repeat(subject, recording, renode, result.traced))
    else:
        result.engine, result.engine_reason, result.traced = "unicorn", NOT_INSTALLED, False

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


def _repeat(subject: Subject, recording: Recording, renode: Renode, traced: bool) -> Reply:
    request = Request(
        board=subject.firmware.board,
        segments=subject.firmware.segments,
        call=subject.layout.call,
        inputs=recording.inputs,
        random_words=recording.random_words,
        max_instructions=len(recording.path),
        traced=traced,
    )
    try:
        return renode.run(request)
    except LeaklineError as error:
        raise _placed(subject, error.message) from error


def _placed(subject: Subject, message: str) -> LeaklineError:
    """A failure of Renode, at the source line of the address that it ends with, if any."""
    found = re.search(r" at (0x[0-9a-f]{8})$", message)
    if not found or not subject.firmware.is_code(address := int(found[1], 16)):
        return subject.error(message)
    place = subject.place(address)
    return LeaklineError(
        f"{message} (`{place.instruction}` in {place.function}), although Unicorn ran it",
        file=place.file or shown(subject.scenario.file),
        line=place.line,
    )


def _confirm(subject: Subject, recording: Recording, reply: Reply) -> None:
    """Raise unless Renode did exactly what Unicorn did. The earliest sign is named first."""
    if reply.path is not None and (step := _first_difference(recording.path, reply.path)) >= 0:
        place = subject.place(int(recording.path[max(step - 1, 0)]))
        raise LeaklineError(
            f"Renode and Unicorn take different paths after {step:,} instructions, "
            f"at `{place.instruction}` in {place.function}",
            file=place.file,
            line=place.line,
        )
    for what, here, there in (
        ("instructions", reply.instructions, len(recording.path)),
        ("random words", reply.random_words, len(recording.random_words)),
        ("Keccak permutations", reply.permutations, len(recording.permutations)),
    ):
        if here != there:
            raise subject.error(f"Renode counts {here:,} {what} and Unicorn {there:,}")
    if (column := _first_difference(recording.outputs, reply.outputs)) >= 0:
        where = _location_name(subject, int(subject.layout.call.outputs[column]))
        raise subject.error(
            f"Renode and Unicorn give different outputs: {reply.outputs[column]:#010x} "
            f"and {recording.outputs[column]:#010x} in {where}"
        )


def _first_difference(one: NDArray[np.uint32], other: NDArray[np.uint32]) -> int:
    """The index at which they part, or -1 if they are equal."""
    shared = min(len(one), len(other))
    differs = one[:shared] != other[:shared]
    if differs.any():
        return int(differs.argmax())
    return -1 if len(one) == len(other) else shared


def _location_name(subject: Subject, location: int) -> str:
    if location >= FIRST_ADDRESS:
        return f"the word at {location:#010x} ({subject.layout.describe(location)})"
    return f"r{location}" if location < S0 else f"s{location - S0}"
