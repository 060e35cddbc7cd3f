"""The reports of shards, joined into that of the whole run."""

import re
from collections import Counter
from collections.abc import Sequence

from leakline.errors import LeaklineError
from leakline.report.document import Report, Shard, conclude
from leakline.report.wording import some_of


def merge(reports: Sequence[Report]) -> Report:
    """Raises LeaklineError unless these are all the shards of one run, each of them once."""
    shards = [_shard_of(report) for report in reports]
    _check_numbers(shards)
    first, plan = reports[0], shards[0].plan
    for report, shard in zip(reports, shards, strict=True):
        if difference := _difference(first, plan, report, shard.plan):
            raise LeaklineError(f"shards {shards[0].number} and {shard.number} {difference}")

    errors = [
        f"shard {shard.number}: {error}"
        for report, shard in zip(reports, shards, strict=True)
        for error in report.errors
    ]
    scenarios = [scenario for report in reports for scenario in report.scenarios]
    judged = Counter(scenario.name for scenario in scenarios)
    if surplus := list(judged - Counter(plan.keys())):
        raise LeaklineError(f"judged twice, or never planned: {some_of(surplus)}")
    if missing := [name for name in plan if name not in judged]:
        errors.append(f"no shard judged {some_of(missing)}")
    order = {name: position for position, name in enumerate(plan)}
    return conclude(
        sorted(scenarios, key=lambda scenario: order[scenario.name]),
        errors,
        version=first.version,
        command=first.command and re.sub(r" --shard \d+/\d+$", "", first.command),
        started=min((report.started for report in reports if report.started), default=None),
        seconds=sum(report.seconds for report in reports),
        options=first.options,
        left_out=first.left_out,
    )


def _shard_of(report: Report) -> Shard:
    if report.shard is None:
        cause = f": {report.errors[0]}" if report.errors else "; run it with --shard I/N"
        raise LeaklineError(f"one of the reports is not that of a shard{cause}")
    return report.shard


def _check_numbers(shards: list[Shard]) -> None:
    counts = sorted({shard.count for shard in shards})
    if not counts:
        raise LeaklineError("there is no report to merge")
    if len(counts) > 1:
        raise LeaklineError(f"the shards come from splits into {counts[0]} and {counts[1]}")
    numbers = Counter(shard.number for shard in shards)
    for number in range(1, counts[0] + 1):
        if numbers[number] != 1:
            state = "given more than once" if numbers[number] else "missing"
            raise LeaklineError(f"shard {number} of {counts[0]} is {state}")


def _difference(
    one: Report, one_plan: dict[str, str], other: Report, other_plan: dict[str, str]
) -> str | None:
    if one.version != other.version:
        return f"come from leakline {one.version} and {other.version}"
    for (name, value), (_, other_value) in zip(one.options, other.options, strict=True):
        if name != "jobs" and value != other_value:
            return f"ran with different options: {name} is {value} and {other_value}"
    if names := sorted(one_plan.keys() ^ other_plan.keys()):
        return f"come from different selections: only one has {some_of(names)}"
    if names := [name for name in one_plan if one_plan[name] != other_plan[name]]:
        return f"come from different firmware, settings or references: see {some_of(names)}"
    models = {
        model: digest
        for scenario in one.scenarios
        for model, digest in scenario.model_digests.items()
    }
    for scenario in other.scenarios:
        for model, digest in scenario.model_digests.items():
            if models.get(model, digest) != digest:
                return f"have different files for the model {model}"
    return None
