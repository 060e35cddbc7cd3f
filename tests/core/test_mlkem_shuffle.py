"""The random orders and bounded draws of core/src/shuffle."""

import math

import numpy as np
import pytest
from scipy.stats import chi2

from support.host_core import host_core
from support.m4_core import m4_core

WORD = 2**32
GROUPS = [2 << i for i in range(8)]


@pytest.fixture
def core():
    return host_core()


def draw_order(core, count, group):
    order = np.zeros(count, "u1")
    core.lk_shuffle_order(order, count, group)
    return order


def fisher_yates(draws, group):
    order = list(range(len(draws)))
    for i, draw in enumerate(draws):
        j = i - i % group + draw
        order[i], order[j] = order[j], order[i]
    return order


def plan_of(machine, group):
    """The bounds of the draws that share each word. Only their number is read from the library."""
    entry = machine.symbols["lk_shuffle_plans"] + 8 * GROUPS.index(group)
    address, words = np.frombuffer(machine.read(entry, 8), "<u4").tolist()
    sizes = np.frombuffer(machine.read(address, 12 * words), "<u4")[::3]
    bounds = np.arange(max(group, 128)) % group + 1
    assert sizes.sum() == len(bounds)
    return [batch.tolist() for batch in np.split(bounds, np.cumsum(sizes)[:-1])]


def word_with_low_half(low, product):
    """A word whose product with `product` has this low half, a multiple of their common factor."""
    step = math.gcd(product, WORD)
    return low // step * pow(product // step, -1, WORD) % WORD


@pytest.mark.parametrize("group", GROUPS)
def test_an_order_is_exactly_uniform(group):
    """Each value of word * product >> 32 has equally many accepted words, and its own order.

    So it is enough that the draws are its digits, and that rejection stops at the right word.
    """
    machine, rng = m4_core(), np.random.default_rng(group)
    plan = plan_of(machine, group)
    products = [math.prod(bounds) for bounds in plan]
    assert max(products) < WORD
    for _ in range(20):
        values = [int(rng.integers(product)) for product in products]
        words = [((value + 1) * WORD - 1) // p for value, p in zip(values, products, strict=True)]
        digits = np.concatenate(list(map(np.unravel_index, values, plan))).tolist()
        order = bytearray(len(digits))
        machine.queue_random(words)
        machine.call("lk_shuffle_order", order, len(order), group)
        assert (list(order), machine.drawn) == (fisher_yates(digits, group), words)

    for batch, product in enumerate(products):
        threshold, step = WORD % product, math.gcd(product, WORD)
        for low, redraws in ((threshold, 0), (threshold - step, 1))[: 2 if threshold else 1]:
            words = [WORD - 1] * (len(plan) + 1)
            words[batch] = word_with_low_half(low, product)
            machine.queue_random(words)
            machine.call("lk_shuffle_order", order, len(order), group)
            assert len(machine.drawn) == len(plan) + redraws


def looks_uniform(orders, group):
    """Every entry is equally likely in every place of its group."""
    rows = np.array(orders, int).reshape(-1, group) % group
    counts = np.array([np.bincount(column, minlength=group) for column in rows.T])
    mean = len(rows) / group
    statistic = ((counts - mean) ** 2 / mean).sum() * (group - 1) / group
    return chi2.sf(statistic, (group - 1) ** 2) > 1e-5


@pytest.mark.parametrize("count, group", [(c, g) for c in (128, 256) for g in GROUPS if g <= c])
def test_entries_stay_in_their_group_and_are_spread_evenly(core, count, group):
    orders = np.array([draw_order(core, count, group) for _ in range(max(200, 5 * group))])
    assert (
        np.sort(orders.reshape(len(orders), -1, group)).reshape(-1, count) == range(count)
    ).all()
    assert looks_uniform(orders, group)
    assert not (orders[:, : count // 2] % 128 == orders[:, count // 2 :] % 128).all(axis=1).any()


@pytest.mark.parametrize("group", [8, 128])
def test_the_spread_test_catches_the_naive_shuffle(group):
    rng = np.random.default_rng(4)
    orders = [fisher_yates(rng.integers(0, group, 128), group) for _ in range(max(200, 5 * group))]
    assert not looks_uniform(orders, group)


def test_an_order_takes_little_more_than_its_entropy(core):
    for _ in range(100):
        draw_order(core, 128, 128)
    entropy = math.log2(math.factorial(128)) / 32
    assert entropy < core.words_drawn() / 100 < 1.21 * entropy


@pytest.mark.parametrize("bound", [1, 3, 8, 3329, 2**31 + 1, WORD - 1])
def test_a_bounded_draw_rejects_exactly_the_surplus(core, bound):
    threshold, step = WORD % bound, math.gcd(bound, WORD)
    accepted = word_with_low_half(threshold, bound)
    rejected = [0, word_with_low_half(threshold - step, bound)] if threshold else []
    core.queue_random([*rejected, accepted, WORD - 1])
    assert core.lk_shuffle_draw(bound, returns="u32") == accepted * bound >> 32
    assert core.lk_shuffle_draw(bound, returns="u32") == bound - 1
    assert core.words_drawn() == len(rejected) + 2
