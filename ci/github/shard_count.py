"""Says how many shards keep each under 15 minutes: python -m ci.github.shard_count [REPORT...]

The reports give the scenarios' times, so make them on two idle cores with the profile `pr`. A
scenario that none of them judged in full counts with leakline's own estimate.
"""

import argparse
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from leakline.errors import LeaklineError
from leakline.report.document import Report, read_report
from leakline.runner import shards
from leakline.runner.selection import Selection, gates_of, make_plan

LIMIT_SECONDS = 15 * 60
PREPARATION_SECONDS = 4 * 60  # allowed for installing, and for building all the firmware


def measured_seconds(reports: Iterable[Report]) -> dict[str, float]:
    """A cached gate keeps the time of its first run, which its scenario does not."""
    return {
        scenario.name: sum(result.seconds for _, result in scenario.gates.items())
        for report in reports
        if report.options.profile == "pr" and report.options.traces is None
        for scenario in report.scenarios
        if scenario.verdict != "error" and not scenario.gates_left_out
    }


def fewest_shards(
    estimates: Mapping[str, float], seconds: Mapping[str, float]
) -> tuple[int, float]:
    """The count, and its longest shard. `leakline run` splits by the estimates."""
    for count in range(1, len(estimates) + 1):
        loads = [sum(seconds[name] for name in share) for share in shards.split(estimates, count)]
        if PREPARATION_SECONDS + max(loads) <= LIMIT_SECONDS:
            return count, PREPARATION_SECONDS + max(loads)
    longest = max(seconds, key=seconds.__getitem__)
    raise LeaklineError(f"{longest} alone takes {seconds[longest] / 60:.0f} minutes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="*", type=Path)
    measured = measured_seconds(map(read_report, parser.parse_args().reports))
    cycles = shards.recorded_cycles()
    estimates = {
        s.name: shards.estimate_seconds(s, gates_of(s), "pr", None, cycles.get(s.name))
        for s in make_plan(Selection(), "pr").scenarios
    }
    if not estimates:
        raise LeaklineError("there is no scenario")
    seconds = {name: measured.get(name, estimate) for name, estimate in estimates.items()}
    print(
        f"{len(seconds):,} scenarios take {sum(seconds.values()) / 60:.0f} minutes;"
        f" {len(seconds.keys() - measured.keys()):,} of them are only estimated."
    )
    count, longest = fewest_shards(estimates, seconds)
    print(f"SHARDS: {count}, of which the longest takes {longest / 60:.1f} minutes.")


if __name__ == "__main__":
    try:
        main()
    except LeaklineError as error:
        sys.exit(f"error: {error}")
