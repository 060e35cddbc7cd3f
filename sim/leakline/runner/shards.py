"""Splitting a selection over machines."""

from collections.abc import Mapping

from leakline.errors import LeaklineError
from leakline.report.baseline import read_baseline
from leakline.runner import BASELINE_FILE
from leakline.scenario.schema import Profile, Scenario

# Rough rates on one core, fitted to a dozen of the shipped scenarios.
OVERHEAD_SECONDS = 0.5
LEAKAGE_INSTRUCTIONS_PER_SECOND = 400e6
PAIRS_PER_SECOND = 4e9
SUMMED_INSTRUCTIONS_PER_SECOND = 15e6
MODELLED_VALUES_SECONDS = 0.002  # for each trace
SINGLE_RUN_INSTRUCTIONS_PER_SECOND = 5e6
PROPAGATION_SECONDS = 0.5
INSTRUCTIONS_PER_ARGUMENT_BYTE = 20


def recorded_cycles() -> dict[str, int]:
    """Those of the baseline, if there is one. Any estimate gives a correct split."""
    try:
        entries = read_baseline(BASELINE_FILE).scenarios
    except LeaklineError:
        return {}
    return {name: entry.cycles for name, entry in entries.items()}


def estimate_seconds(
    scenario: Scenario,
    gates: list[str],
    profile: Profile,
    traces: int | None,
    cycles: int | None = None,
) -> float:
    """From the checkout alone, so that every machine arrives at the same split."""
    instructions = cycles or _estimate_instructions(scenario)
    seconds = OVERHEAD_SECONDS + len(gates) * instructions / SINGLE_RUN_INSTRUCTIONS_PER_SECOND
    if "leakage" in gates and (leakage := scenario.leakage):
        total = sum(traces or count for count in leakage.traces_by_model(profile).values())
        given = all(arg.fixed is not None for arg in scenario.args if arg.role == "secret")
        tests = 1 if given else 2
        seconds += tests * total * instructions / LEAKAGE_INSTRUCTIONS_PER_SECOND
        if leakage.order > 1:
            pairs = instructions * min(instructions, leakage.window or 500)
            seconds += tests * total * pairs / PAIRS_PER_SECOND
    summed_trace = MODELLED_VALUES_SECONDS + instructions / SUMMED_INSTRUCTIONS_PER_SECOND
    if "hiding" in gates and (hiding := scenario.hiding):
        seconds += (traces or hiding.traces_in(profile)) * summed_trace
    if "attack" in gates and (attack := scenario.attack):
        seconds += attack.traces * summed_trace
        if attack.method == "single-trace":
            seconds += attack.trials * len(attack.noise) * PROPAGATION_SECONDS
    return seconds


def _estimate_instructions(scenario: Scenario) -> int:
    if scenario.cycles and scenario.cycles.budget:
        return min(scenario.cycles.budget, scenario.max_instructions)
    size = sum(arg.type.size * (scenario.shares**2 if arg.sharing else 1) for arg in scenario.args)
    return min(size * INSTRUCTIONS_PER_ARGUMENT_BYTE, scenario.max_instructions)


def split(costs: Mapping[str, float], count: int) -> list[set[str]]:
    """Dearest first, each to the shard that has least so far."""
    shards: list[set[str]] = [set() for _ in range(count)]
    loads = [0.0] * count
    for name in sorted(costs, key=lambda name: (-costs[name], name)):
        lightest = loads.index(min(loads))
        shards[lightest].add(name)
        loads[lightest] += costs[name]
    return shards
