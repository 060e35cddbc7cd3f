"""Ways in which one run asks less of the code than another did."""

import json
import math
from collections.abc import Iterator
from typing import Any, get_args

from leakline.gates.results import (
    AttackResult,
    Declaration,
    GateResult,
    HidingResult,
    LeakageResult,
)
from leakline.report.document import GATE_NAMES, Described, LeftOut, Report, ScenarioReport
from leakline.report.text import clipped
from leakline.report.wording import skips, where
from leakline.scenario.schema import Profile

Settings = dict[str, Any]

# Whether a key is weaker when it is higher, and what its absence stands for (None: it depends).
# A change to any key that is not known to be harmless counts as a weakening.
_ORDERED: dict[str, tuple[bool, float | None]] = {
    "correctness.cases": (False, None),
    "timing.cases": (False, None),
    "cycles.budget": (True, math.inf),
    "cycles.stack_budget": (True, math.inf),
    "cycles.code_budget": (True, math.inf),
    "leakage.order": (False, 1),
    "leakage.threshold": (True, None),
    "leakage.noise": (True, 0),
    "leakage.window": (False, None),
    "shares": (False, 1),
}
# How the code is built and called is the change under review: the gates judge its outcome.
_HARMLESS = {
    *("description", "sources", "elf", "library", "include", "defines", "flags"),
    "max_instructions",
}
_ARGUMENT_HARMLESS = {"by", "bytes", "layout", "struct", "variable", "offset"}
_LEAKIER_BASELINE = 1.25
_MODEL_KEYS = {"models", "traces", "nightly_traces"}
_STRICTEST = [
    ("expect", "clean"),
    ("expect", "failure"),
    ("compare", "fixed-random"),
    ("compare", True),
    ("role", "secret"),
    ("usual_boundaries", True),
]


def weakenings(base: Report, head: Report) -> Iterator[tuple[str, str]]:
    """Pairs of a scenario's name and a sentence."""
    now: dict[str, Described] = {entry.name: entry for entry in [*head.left_out, *head.scenarios]}
    before: list[Described] = [*base.scenarios, *base.left_out]
    for old in before:
        new = now.get(old.name)
        if new is None:
            if old.settings:
                yield old.name, "the scenario was removed or renamed"
            continue
        changes = list(_settings(old, new)) if old.settings and new.settings else []
        if isinstance(old, ScenarioReport):
            changes += _outcome(old, new, changes)
        for change in changes:
            yield old.name, change


def _settings(old: Described, new: Described) -> Iterator[str]:
    for key in {**old.settings, **new.settings}:
        before: Any = old.settings.get(key)
        after: Any = new.settings.get(key)
        if before == after or key in _HARMLESS or _added_by_upgrade(key, old.settings, after):
            continue
        if key == "profile":
            if _runs_less_often(before, after):
                yield f"profile moved from {before} to {after}, so it runs less often"
        elif key == "args":
            yield from _arguments(before or [], after or [])
        elif key == "declassify":
            for entry in after or []:
                if entry not in (before or []):
                    yield f"new declassification at {entry.get('at')}: {entry.get('reason')}"
        elif key == "secret_random":
            for entry in before or []:
                if entry not in (after or []):
                    yield f"secret_random of {entry.get('function')} was removed or changed"
        elif key in GATE_NAMES:
            yield from _gate(key, before, after)
        elif key != "window" or after:
            yield from _value(key, before, after)
    for model, digest in old.model_digests.items():
        if new.model_digests.get(model, digest) != digest:
            yield f"the model {model} was changed"
    if old.board_digest and new.board_digest not in (None, old.board_digest):
        board = old.settings.get("board")
        if board == new.settings.get("board"):
            yield f"the board {board} was changed"


def _added_by_upgrade(key: str, before: Settings, after: object) -> bool:
    """A key that the older leakline did not have, left empty."""
    return key not in before and not after


def _gate(gate: str, before: Settings | None, after: Settings | None) -> Iterator[str]:
    if before is None:
        return
    if after is None:
        yield f"the {gate} gate was removed"
        return
    judged: set[str] = set()
    if gate == "leakage":
        yield from _models(before, after)
        judged = _MODEL_KEYS
    elif gate == "hiding":
        yield from _factors(before, after)
        judged = {"factor", "traces", "nightly_traces"}
    elif gate == "attack":
        yield from _effort(before, after)
        judged = {"traces", "trials", "noise"}
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key)
        unchanged = old == new or _added_by_upgrade(key, before, new)
        if not (unchanged or (key, new) in _STRICTEST or key in judged):
            yield from _value(f"{gate}.{key}", old, new)


def _factors(before: Settings, after: Settings) -> Iterator[str]:
    """A factor is one number for all values, or a table by name."""
    old, new = before["factor"], after["factor"]
    tables = [factor for factor in (old, new) if isinstance(factor, dict)]
    for name in tables[0] if tables else [None]:
        was, now = (each.get(name) if isinstance(each, dict) else each for each in (old, new))
        if now is None or now < was:
            subject = f"hiding.factor of {name}" if name else "hiding.factor"
            yield f"{subject} fell from {_spelled(was)} to {_spelled(now)}"
    (usual, nightly), (new_usual, new_nightly) = _traces({}, before), _traces({}, after)
    if new_usual < usual:
        yield f"hiding.traces fell from {usual:,} to {new_usual:,}"
    elif new_nightly < nightly:
        yield f"hiding.nightly_traces fell from {nightly:,} to {new_nightly:,}"


def _effort(before: Settings, after: Settings) -> Iterator[str]:
    """An attack that must fail asks less if it is weaker; one that must succeed, if stronger."""
    must_fail = before["expect"] == "failure"
    for key in ("traces", "trials", "noise"):
        old, new = (min(each[key]) if key == "noise" else each[key] for each in (before, after))
        is_stronger = new < old if key == "noise" else new > old
        if new != old and is_stronger != must_fail:
            verb = "rose" if new > old else "fell"
            yield f"attack.{key} {verb} from {_spelled(old)} to {_spelled(new)}"


def _models(before: Settings, after: Settings) -> Iterator[str]:
    now = {model["name"]: model for model in after.get("models", [])}
    for old in before.get("models", []):
        name, new = old["name"], now.get(old["name"])
        if new is None:
            yield f"the model {name} was dropped"
            continue
        if _runs_less_often(old.get("profile"), new.get("profile")):
            yield f"the model {name} moved to the profile {new.get('profile')}"
        (usual, nightly), (new_usual, new_nightly) = _traces(old, before), _traces(new, after)
        if new_usual < usual:
            yield f"traces fell from {usual:,} to {new_usual:,} for {name}"
        elif new_nightly < nightly:
            yield f"nightly_traces fell from {nightly:,} to {new_nightly:,} for {name}"


def _traces(model: Settings, leakage: Settings) -> tuple[int, int]:
    """As Leakage.traces_by_model has them: usually, and in the nightly profile."""
    source = model if model.get("traces") else leakage
    usual = source["traces"]
    return usual, model.get("nightly_traces") or source.get("nightly_traces") or 10 * usual


def _runs_less_often(old: object, new: object) -> bool:
    order = get_args(Profile)
    return old != new and not (old in order and new in order[: order.index(old)])


def _value(key: str, old: object, new: object) -> Iterator[str]:
    higher_is_weaker, absent = _ORDERED.get(key, (None, None))
    before, after = (absent if value is None else value for value in (old, new))
    verb = "changed"
    if key in _ORDERED and isinstance(before, int | float) and isinstance(after, int | float):
        if after == before or (after > before) != higher_is_weaker:
            return
        verb = "rose" if higher_is_weaker else "fell"
    yield f"{key} {verb} from {_spelled(old)} to {_spelled(new)}"


def _arguments(before: list[Settings], after: list[Settings]) -> Iterator[str]:
    """Fewer or narrower inputs give the gates less to see."""
    yield from _positions(before, after)
    now = {argument.get("name"): argument for argument in after}
    for old in before:
        name, new = old.get("name"), now.get(old.get("name"))
        if new is None:
            if old.get("role") in ("secret", "output"):
                yield f"the {old['role']} argument {name} was removed or renamed"
            continue
        for key in {**old, **new}:
            unchanged = old.get(key) == new.get(key) or _added_by_upgrade(key, old, new.get(key))
            if not (unchanged or key in _ARGUMENT_HARMLESS or _stricter_argument(key, old, new)):
                yield from _value(f"{key} of the argument {name}", old.get(key), new.get(key))


def _positions(before: list[Settings], after: list[Settings]) -> Iterator[str]:
    """In another place of the call, a secret may not reach the code that it is meant to test."""
    old, new = ([argument.get("name") for argument in each] for each in (before, after))
    if [name for name in old if name in new] != [name for name in new if name in old]:
        yield f"the arguments were reordered from {_spelled(old)} to {_spelled(new)}"
        return
    for position, name in enumerate(old):
        if before[position].get("role") == "secret" and name in new[position + 1 :]:
            yield f"a new argument moved the secret argument {name}"


def _stricter_argument(key: str, old: Settings, new: Settings) -> bool:
    before, after = old.get(key), new.get(key)
    if key == "boundary":
        return set(before or ()) <= set(after or ())
    if key == "range" and new.get("role") == "output":  # a bound that it must keep
        return _within(after, before)
    if key in ("range", "share_range"):  # absent, it is the type's or the modulus's
        return (
            before is not None
            and (after is not None or not new.get("modulus"))
            and _within(before, after)
        )
    if key == "fixed":
        return after is None
    return (key, after) in _STRICTEST


def _within(inner: list[int] | None, outer: list[int] | None) -> bool:
    return outer is None or (inner is not None and outer[0] <= inner[0] and inner[1] <= outer[1])


def _outcome(old: ScenarioReport, new: Described, known: list[str]) -> Iterator[str]:
    """What only shows in the results: options of the run, skips, and declarations in the code."""
    if isinstance(new, LeftOut) and not any(change.startswith("profile") for change in known):
        cause = "the profile" if new.by == "profile" else new.by
        yield f"no longer judged: {cause} left it out"
    if not isinstance(new, ScenarioReport) or new.message:
        return
    now = dict(new.gates.items())
    declared: dict[tuple[str | None, str], tuple[Declaration, str]] = {}
    for gate, before in old.gates.items():
        after = now.get(gate)
        if after is None:
            if gate in new.gates_left_out:
                yield f"the {gate} gate is no longer judged: --only left it out"
            elif f"the {gate} gate was removed" not in known:
                yield f"the {gate} gate was removed"
        elif "error" not in (before.verdict, after.verdict) and before.verdict != "skipped":
            yield from _result(gate, before, after, known)
            declared |= _new_declarations(before, after)
    for (_, reason), (declaration, change) in declared.items():
        if not any(text.endswith(f": {reason}") for text in known):
            yield f"{change} at {where(declaration)}: {reason}"


def _result(gate: str, before: GateResult, after: GateResult, known: list[str]) -> Iterator[str]:
    if after.verdict == "skipped":
        yield f"the {gate} gate was skipped: {skips(after)[0]}"
    elif isinstance(before, HidingResult) and isinstance(after, HidingResult):
        yield from _hidden_values(before, after)
    elif isinstance(before, AttackResult) and isinstance(after, AttackResult):
        fewer = after.traces < before.traces and after.expect == "failure"
        if fewer and not any(change.startswith("attack.traces") for change in known):
            yield f"the attack's traces fell from {before.traces:,} to {after.traces:,}"
    elif isinstance(before, LeakageResult) and isinstance(after, LeakageResult):
        for model, reason in after.skipped_models.items():
            if model in before.models and model not in before.skipped_models:
                yield f"the model {model} was skipped: {reason}"
        # A gate that expects a leak may stop at the first that it confirms.
        fewer = after.traces < before.traces and after.verdict == "pass" and after.expect == "clean"
        if fewer and not any("traces fell" in change for change in known):
            yield f"the traces that were run fell from {before.traces:,} to {after.traces:,}"


def _hidden_values(before: HidingResult, after: HidingResult) -> Iterator[str]:
    """These come from the scenario's Python and from the baseline's code, not from its keys."""
    now = {value.name: value for value in after.values}
    for old in before.values:
        new = now.get(old.name)
        if new is None:
            yield f"the hiding gate no longer judges the value {old.name}"
        elif old.baseline_snr and new.baseline_snr:
            was, is_now = old.baseline_snr, new.baseline_snr
            if is_now.elements < was.elements:
                yield f"the elements of {old.name} fell from {was.elements} to {is_now.elements}"
            low, high = (
                snr.peak if after.measure == "peak" else snr.integrated for snr in (was, is_now)
            )
            if high.low > _LEAKIER_BASELINE * low.high:
                yield (
                    f"the baseline's SNR for {old.name} rose from {low.value:.3g} to "
                    f"{high.value:.3g}, so the same factor asks less"
                )


def _new_declarations(
    before: GateResult, after: GateResult
) -> dict[tuple[str | None, str], tuple[Declaration, str]]:
    """By file and reason, which survive edits and inlining as lines and functions do not."""
    old, new = _declarations(before), _declarations(after)
    changes = {}
    for key, places in new.items():
        if key not in old:
            changes[key] = places[-1], "new declassification"
        elif _extent(places) > _extent(old[key]) or 0 < _total(old[key]) < _total(places):
            changes[key] = places[-1], "wider declassification"
    return changes


def _declarations(result: GateResult) -> dict[tuple[str | None, str], list[Declaration]]:
    grouped: dict[tuple[str | None, str], list[Declaration]] = {}
    for declaration in getattr(result, "declassified", ()):
        grouped.setdefault((declaration.file, declaration.reason), []).append(declaration)
    return grouped


def _extent(declarations: list[Declaration]) -> int:
    """Bytes over distinct source lines: unrolling a loop declares nothing more."""
    return sum(size for _, size in {(d.line or d.address, d.bytes) for d in declarations})


def _total(declarations: list[Declaration]) -> int:
    """Bytes in one run; zero in a report that does not count them."""
    return sum(declaration.total_bytes for declaration in declarations)


def _spelled(value: object) -> str:
    if value is None:
        return "unset"
    if isinstance(value, dict):
        value = {key: item for key, item in value.items() if item is not None}
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return clipped(value if isinstance(value, str) else json.dumps(value), 80)
