import runpy

import pytest

from leakline.errors import LeaklineError
from leakline.report.document import RunOptions
from support.checkouts import ROOT
from support.reports import report, scenario

SCRIPT = runpy.run_path(str(ROOT / "ci/github/shard_count.py"))
fewest_shards, measured_seconds = SCRIPT["fewest_shards"], SCRIPT["measured_seconds"]


def test_the_count_follows_the_real_times_under_the_estimated_split():
    estimates = {"a": 10, "b": 1, "c": 1, "d": 1}
    assert fewest_shards(estimates, dict.fromkeys(estimates, 100)) == (1, 640)
    assert fewest_shards(estimates, dict.fromkeys(estimates, 300)) == (3, 840)
    with pytest.raises(LeaklineError, match="c alone takes 20 minutes"):
        fewest_shards(estimates, estimates | {"c": 1200})


def test_only_a_full_run_of_a_scenario_is_a_measurement():
    whole = scenario("whole")
    whole.gates.leakage.seconds, whole.gates.cycles.seconds = 7, 2
    reports = [
        report(whole, scenario("part", gates_left_out=["leakage"])),
        report(scenario("short"), options=RunOptions(traces=100)),
    ]
    assert measured_seconds(reports) == {"whole": 9}
