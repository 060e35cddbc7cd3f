import pytest

from leakline.errors import LeaklineError
from leakline.report.document import RunOptions, Shard
from leakline.report.merge import merge
from support.reports import leak, report, scenario

PLAN = {"a": "1", "b": "2", "c": "3"}


def shard(number, *scenarios, count=2, plan=PLAN, **facts):
    return report(*scenarios, shard=Shard(number=number, count=count, plan=plan), **facts)


def first():
    return shard(1, scenario("a", model_digests={"m4": "x"}), scenario("c"))


def test_shards_join_in_the_planned_order_with_the_worst_verdict():
    whole = merge([shard(2, scenario("b", leaks=[leak()]), options=RunOptions(jobs=8)), first()])
    assert [entry.name for entry in whole.scenarios] == ["a", "b", "c"]
    assert (whole.verdict, whole.shard) == ("fail", None)


def test_an_interrupted_shard_makes_the_whole_an_error():
    whole = merge([first(), shard(2, errors=["the run was interrupted"])])
    assert whole.verdict == "error"
    assert whole.errors == ["shard 2: the run was interrupted", "no shard judged b"]


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ([], "shard 2 of 2 is missing"),
        ([first(), shard(2, scenario("b"))], "shard 1 of 2 is given more than once"),
        ([shard(2, scenario("b"), count=3)], "splits into 2 and 3"),
        ([shard(2, scenario("b"), plan=PLAN | {"a": "9"})], "different firmware.*: see a"),
        ([shard(2, scenario("b"), plan=PLAN | {"d": "4"})], "only one has d"),
        ([shard(2, scenario("b"), options=RunOptions(traces=4))], "traces is None and 4"),
        ([shard(2, scenario("b"), version="9")], "leakline .* and 9"),
        ([shard(2, scenario("b", model_digests={"m4": "y"}))], "the model m4"),
        ([shard(2, scenario("b"), scenario("c"))], "judged twice.*c"),
        ([report(scenario("b"))], "not that of a shard"),
    ],
)
def test_what_is_not_one_whole_run_is_refused(others, cause):
    with pytest.raises(LeaklineError, match=cause):
        merge([first(), *others])
