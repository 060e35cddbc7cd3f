"""The four kinds of order of lk_order.h."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
import unicorn

from support.host_core import ERROR_ARGUMENT, ERROR_RANDOM, OK, host_core
from support.m4_core import m4_core
from support.ntt_watch import looks_uniform
from support.shufflings import KINDS

ONES = 0xFFFFFFFF

every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
def core():
    return host_core()


def draw(core, kind, count):
    order = bytearray(count)
    assert core.lk_order_draw(KINDS[kind], order, count) == OK
    return tuple(order)


def family(kind, count):
    """Every order of a kind, from the paper's description of it."""
    rising = tuple(range(count))
    width = math.isqrt(count - 1) + 1
    return {
        "permutation": lambda: list(itertools.permutations(rising)),
        "start-index": lambda: [rising[start:] + rising[:start] for start in rising],
        "reverse": lambda: [rising, rising[::-1]],
        "sweep-swap": lambda: [rising, tuple(sorted(rising, key=lambda cell: cell % width))],
    }[kind]()


@every_kind
def test_every_count_gives_an_order_of_its_kind(core, kind):
    for count in range(1, 257):
        order = draw(core, kind, count)
        assert sorted(order) == list(range(count))
        assert kind == "permutation" or order in family(kind, count)


@pytest.mark.parametrize(
    ("kind", "count"),
    [("permutation", 3), ("permutation", 4), ("start-index", 5), ("reverse", 8), ("sweep-swap", 7)],
)
def test_orders_are_uniform_and_independent_of_the_one_before(core, kind, count):
    number = {order: i for i, order in enumerate(family(kind, count))}
    size = len(number)
    draws = np.array([number[draw(core, kind, count)] for _ in range(max(400, 80 * size))])
    assert looks_uniform(draws, size)
    assert looks_uniform(np.diff(draws) % size, size)
    assert not looks_uniform(np.diff(np.repeat(draws, 2)) % size, size)


@pytest.mark.parametrize("count", [32, 128, 256])
def test_a_long_permutation_sends_each_entry_anywhere(core, count):
    orders = np.array([draw(core, "permutation", count) for _ in range(400)])
    assert len(np.unique(orders, axis=0)) == 400
    for step in (0, 1, count // 2, count - 1):
        assert looks_uniform(orders[:, step] * 8 // count, 8)
    assert looks_uniform((orders - np.arange(count)) % count, count)
    assert looks_uniform(np.diff(orders) % count - 1, count - 1)


def test_a_start_index_is_drawn_without_bias(core):
    """2^32 mod 3 is 1: the one surplus word, 0, must be drawn again."""
    starts = Counter()
    for word in (1, 2**32 // 3 + 1, ONES):
        core.queue_random([0, 0, word])  # the first only shows that the source is alive
        starts[draw(core, "start-index", 3)[0]] += 1
    assert starts == {0: 1, 1: 1, 2: 1}


@every_kind
@pytest.mark.parametrize("count", [5, 128, 256])
def test_a_generator_stuck_at_ones_gives_the_identity(core, kind, count):
    core.queue_random([ONES] * 100)
    assert draw(core, kind, count) == tuple(range(count))


@every_kind
@pytest.mark.parametrize("count", [7, 128])
def test_the_m4_agrees_and_its_path_does_not_depend_on_the_order(core, kind, count):
    machine, paths, orders = m4_core(), set(), set()
    # Multiples of neither a bound nor a product of bounds, so that none is rejected.
    for word in (ONES, 1, 2**31 - 1):
        path = []
        for target in (core, machine):
            target.queue_random([word] * 100)
        with machine.hook(unicorn.UC_HOOK_BLOCK, lambda _, at, *__, path=path: path.append(at)):
            order = draw(machine, kind, count)
        assert order == draw(core, kind, count)
        paths.add(tuple(path))
        orders.add(order)
    assert len(paths) == 1 < len(orders)


@pytest.mark.parametrize(("kind", "count"), [(0, 4), (5, 4), (1, 0), (1, 257), (2, 2**32 + 4)])
def test_bad_arguments_leave_the_order_untouched(core, kind, count):
    assert core.lk_order_draw(kind, b"\xee" * 4, count) == ERROR_ARGUMENT


@every_kind
@pytest.mark.parametrize("after", [0, 1])
def test_a_failed_source_gives_no_order(core, kind, after):
    order = bytearray(b"\xee" * 16)
    core.fail_random(after, once=True)
    assert core.lk_order_draw(KINDS[kind], order, 16) == ERROR_RANDOM
    assert not any(order)
