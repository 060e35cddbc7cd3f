"""Shuffled ML-DSA: its results and errors, and the orders that the M4 build really follows."""

import contextlib
import functools
import itertools
from collections import defaultdict
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
import unicorn
from dilithium_py.ml_dsa import ML_DSA_44, ML_DSA_65, ML_DSA_87
from dilithium_py.modules.modules import Matrix
from unicorn import arm_const

from support.host_core import (
    CORE,
    ERROR_ARGUMENT,
    ERROR_KEY,
    ERROR_RANDOM,
    INCLUDES,
    OK,
    host_core,
    run,
)
from support.m4_core import m4_core
from support.ntt_watch import looks_uniform
from support.shufflings import (
    CONFIGURATIONS,
    DEPENDENCES,
    KINDS,
    SHUFFLINGS,
    UNSHUFFLED,
    VERTICAL,
    shuffled,
)

SCHEMES = {44: ML_DSA_44, 65: ML_DSA_65, 87: ML_DSA_87}
# With these, ML-DSA-65 takes five attempts.
SEED, FORMATTED, ATTEMPTS = bytes(32), b"\0\0" + bytes([15]) * 32, 5
K, L = 6, 5
SCHEME_FILES = ("keygen", "sign", "signer", "unmasked", "vector", "hiding")


@functools.cache
def expected(level):
    public, secret = SCHEMES[level].key_derive(SEED)
    return public, secret, SCHEMES[level]._sign_internal(secret, FORMATTED, SEED)


def keygen(core, protection, level=65):
    keys = [bytearray(b"\xee" * len(key)) for key in expected(level)[:2]]
    return core.lk_mldsa_keygen_from_seed(level, protection, *keys, SEED), *keys


def sign(core, protection, level=65, key=None):
    key = key or expected(level)[1]
    signature = bytearray(b"\xee" * len(expected(level)[2]))
    arguments = signature, FORMATTED, len(FORMATTED), key, len(key), SEED
    return core.lk_mldsa_sign_internal(level, protection, *arguments), signature


def refused(result, status):
    return result[0] == status and not any(map(any, result[1:]))


@pytest.mark.parametrize("level", SCHEMES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_configuration_gives_the_standard_keys_and_signature(level, kind):
    core = host_core()
    for dependence, dimensions, vertical in itertools.product(DEPENDENCES, (1, 3), (0, VERTICAL)):
        protection = shuffled(dependence, dimensions, kind) | vertical
        assert keygen(core, protection, level) == (OK, *expected(level)[:2])
        assert sign(core, protection, level) == (OK, expected(level)[2])


@pytest.mark.parametrize("level", SCHEMES)
def test_the_unshuffled_arithmetic_agrees_and_draws_nothing(level):
    for core in (host_core(), m4_core()):
        assert keygen(core, UNSHUFFLED, level) == (OK, *expected(level)[:2])
        assert sign(core, UNSHUFFLED, level) == (OK, expected(level)[2])
        assert core.words_drawn() == 0


@pytest.mark.parametrize(
    "protection",
    [0x11080, 0x11580, 0x10180, 0x14180, 0x01180, 0x21180, 0x211180, 0x11181, 0x100080, 0x100005],
    ids=hex,
)
def test_a_malformed_protection_is_refused(protection):
    assert refused(keygen(host_core(), protection), ERROR_ARGUMENT)
    assert refused(sign(host_core(), protection), ERROR_ARGUMENT)


@pytest.mark.parametrize("byte", [128, 128 + 128 * (L + K) - 1])
def test_a_key_out_of_range_is_refused(byte):
    key = bytearray(expected(65)[1])
    key[byte] = 0x99
    assert refused(sign(host_core(), shuffled("group", 3), key=bytes(key)), ERROR_KEY)


def with_t0(stored, polynomials):
    """The ML-DSA-44 key with a wide t0, which makes rare rejections common."""
    fields = np.random.default_rng(1).choice(stored, 256 * polynomials).tolist()
    fields += [4096] * (1024 - len(fields))
    t0 = sum(field << 13 * i for i, field in enumerate(fields)).to_bytes(4 * 416, "little")
    return expected(44)[1][: -len(t0)] + t0


@pytest.mark.parametrize("vertical", [0, VERTICAL])
def test_too_many_hints_reject_an_attempt(vertical):
    key = with_t0([1000, 7192], 4)
    signature = ML_DSA_44._sign_internal(key, FORMATTED, SEED)
    assert sign(host_core(), shuffled("full", 1) | vertical, 44, key) == (OK, signature)


@pytest.mark.parametrize("vertical", [0, VERTICAL])
def test_a_large_c_t0_alone_rejects_an_attempt(vertical):
    key = with_t0([0, 8191], 1)
    key = key[:32] + bytes([25]) * 32 + key[64:]  # a K that leads to such an attempt
    signature = ML_DSA_44._sign_internal(key, FORMATTED, SEED)
    assert signature != signed_without_the_bound_on_c_t0(key)
    assert sign(host_core(), shuffled("full", 1) | vertical, 44, key) == (OK, signature)


def signed_without_the_bound_on_c_t0(key):
    exceeds = Matrix.check_norm_bound

    def lax(self, bound):
        return bound != ML_DSA_44.gamma_2 and exceeds(self, bound)

    with mock.patch.object(Matrix, "check_norm_bound", lax):
        return ML_DSA_44._sign_internal(key, FORMATTED, SEED)


@pytest.mark.parametrize("protection", SHUFFLINGS.values(), ids=SHUFFLINGS)
@pytest.mark.parametrize("operation", [keygen, sign])
def test_one_failed_draw_anywhere_gives_an_error_and_no_result(protection, operation):
    core = host_core()
    assert operation(core, protection, 44)[0] == OK
    words = core.words_drawn()
    for after in {0, 1, *(words * part // 7 for part in range(1, 7)), words - 1}:
        core.seed_random(0)
        core.fail_random(after, once=True)
        assert refused(operation(core, protection, 44), ERROR_RANDOM)


# For each shuffled kernel: the argument that tells its polynomial, and the one that is its order.
KERNELS = {
    "ntt": (0, 1),
    "intt": (0, 1),
    "multiply_m4": (2, 3),
    "multiply_add_m4": (2, 3),
    "accumulate_m4": (2, 3),
    "reduce": (0, 1),
    "combine": (0, 4),
    "reaches_m4": (0, 2),
    "power2round": (0, 2),
    "decompose_m4": (0, 3),
    "make_hints": (2, 4),
    "pack_signed": (1, 4),
    "unpack_signed": (0, 4),
    "expand_secret": (1, 4),
}
IN_SEQUENCE = [
    *("ntt", "intt", "layered_ntt_m4", "layered_intt_m4", "multiply_m4", "multiply_add_m4"),
    *("accumulate_m4", "dot_m4", "reduce_all", "add", "subtract", "reaches_m4", "power2round"),
    *("decompose_m4", "make_hints", "pack_signed", "unpack_signed", "expand_secret", "expand_mask"),
]


class Call(NamedTuple):
    kernel: str
    poly: int  # its address
    order: bytes


def argument(core, position):
    if position < 4:
        return core.machine.reg_read(arm_const.UC_ARM_REG_R0 + position)
    return int.from_bytes(core.read(core.machine.reg_read(arm_const.UC_ARM_REG_SP), 4), "little")


@functools.cache
def observe(operation, protection, seed=0):
    """The calls of shuffled kernels, and the names of the unshuffled ones, on the M4."""
    core, calls, others = m4_core(seed=seed), [], []

    def note(kernel):
        poly, order = (argument(core, position) for position in KERNELS[kernel])
        calls.append(Call(kernel, poly, core.read(order, 128 if "ntt" in kernel else 256)))

    with contextlib.ExitStack() as hooks:
        for kernel in KERNELS:
            callback = functools.partial(note, kernel)
            hooks.enter_context(core.on_entry(f"lk_mldsa_ordered_{kernel}", callback))
        for name in IN_SEQUENCE:
            callback = functools.partial(others.append, name)
            hooks.enter_context(core.on_entry(f"lk_mldsa_{name}", callback))
        result = operation(core, protection)
    assert result[0] == OK and bytes(result[-1]) in expected(65)
    return calls, others, core.stack()


def lines(group, count, *kernels):
    return [(group, [kernel] * count) for kernel in kernels]


# Tables 2 and 3 of the paper, function by function, with its numbers for the groups. It leaves c
# unshuffled: here that is group 0.
MATRIX = [(1, (["multiply_m4"] + ["accumulate_m4"] * (L - 1)) * K), *lines(1, K, "reduce", "intt")]
PROGRAMS = {
    keygen: [
        *lines(1, L, "expand_secret", "pack_signed", "ntt"),
        *MATRIX,
        *lines(2, K, "expand_secret", "pack_signed"),
        *lines(4, K, "combine"),
        *lines(3, K, "power2round", "pack_signed"),
    ],
    sign: [
        *lines(1, L, "unpack_signed", "reaches_m4"),
        *lines(2, K, "unpack_signed", "reaches_m4"),
        *lines(3, K, "unpack_signed"),
        *lines(1, L, "ntt"),
        *lines(2, K, "ntt"),
        *lines(3, K, "ntt"),
        *[
            *lines(1, L, "unpack_signed", "ntt"),
            *MATRIX,
            *lines(1, K, "decompose_m4"),
            *lines(0, 1, "ntt"),
            *lines(1, L, "multiply_add_m4", "intt", "reaches_m4"),
            *lines(4, K, "multiply_m4", "intt", "combine", "reaches_m4"),
        ]
        * ATTEMPTS,
        *lines(3, K, "multiply_m4", "intt", "reaches_m4"),
        *lines(5, K, "combine", "make_hints"),
    ],
}


def functions(operation, protection, seed=0):
    """Each function's group and calls. Fails unless they are those of the paper's table."""
    calls = iter(observe(operation, protection, seed)[0])
    for group, kernels in PROGRAMS[operation]:
        made = list(itertools.islice(calls, len(kernels)))
        assert [call.kernel for call in made] == kernels
        yield group, made
    assert next(calls, None) is None


def ranks(addresses):
    return tuple(sorted(set(addresses)).index(address) for address in addresses)


def places(calls):
    """The row and column of each call. A matrix product is known by its columns alone, so its rows
    are numbered as they come: right for any claim but which row has which order."""
    if len(calls) == K * L:
        return [(step // L, column) for step, column in enumerate(ranks([c.poly for c in calls]))]
    return [(row, 0) for row in ranks([call.poly for call in calls])]


def sharing(operation, protection, dependence, dimensions):
    """The orders, by what the claim says that they depend on."""
    orders = defaultdict(set)
    for number, (group, calls) in enumerate(functions(operation, protection)):
        owner = {"full": "all", "group": f"group {group}"}.get(dependence) if group else None
        spots = places(calls)
        if len(calls) == K * L and owner:  # its rows come in the order of the reduction after it
            after = list(functions(operation, protection))[number + 1][1]
            rows = ranks([call.poly for call in after])
            spots = [(rows[row], column) for row, column in spots]
        for call, spot in zip(calls, spots, strict=True):
            orders[owner or number, len(call.order), dimensions == 3 and spot].add(call.order)
    return orders


def is_as_claimed(orders):
    """Equal wherever the claim shares an order, and different everywhere else."""
    return all(len(each) == 1 for each in orders.values()) and (
        len(set.union(*orders.values())) == len(orders)
    )


@pytest.mark.parametrize("operation", PROGRAMS)
@pytest.mark.parametrize("dimensions", [1, 3])
@pytest.mark.parametrize("dependence", DEPENDENCES)
def test_orders_are_shared_as_claimed_and_in_no_other_way(operation, dependence, dimensions):
    protection = shuffled(dependence, dimensions)
    fits = [
        claim
        for claim in itertools.product(DEPENDENCES, (1, 3))
        if is_as_claimed(sharing(operation, protection, *claim))
    ]
    assert fits == [(dependence, dimensions)]


@pytest.mark.parametrize("dimensions", [1, 3])
@pytest.mark.parametrize("dependence", DEPENDENCES)
def test_rows_and_columns_are_shuffled_with_the_same_dependence(dependence, dimensions):
    rows, columns = defaultdict(set), []
    for group, calls in functions(sign, shuffled(dependence, dimensions)):
        order = ranks([call.poly for call in calls])
        if len(calls) == K * L:
            columns.append([order[start : start + L] for start in range(0, K * L, L)])
        elif len(calls) == K:
            rows[group].add(order)
    if dependence == "independent":
        assert min(len(rows[group]) for group in (1, 2, 3, 4, 5)) > 1
    else:
        assert {len(orders) for orders in rows.values()} == {1}
        assert len(set.union(*rows.values())) == {"full": 1, "group": 5}[dependence]
    assert all((len(set(product)) > 1) == (dimensions == 3) for product in columns)
    assert (len({tuple(product) for product in columns}) > 1) == (dependence == "independent")


@pytest.mark.parametrize("operation", PROGRAMS)
@pytest.mark.parametrize("name", ["1d-full", "3d-group"])
def test_each_call_draws_new_orders_and_wipes_them(operation, name):
    seen = []
    for seed in (0, 1):
        calls, _, stack = observe(operation, CONFIGURATIONS[name], seed)
        seen.append({call.order for call in calls})
        assert not any(order[-16:] in stack for order in seen[-1])
    assert not seen[0] & seen[1]


def test_the_orders_that_signing_follows_are_uniform():
    calls, _, stack = observe(sign, shuffled("independent", 3))
    assert not any(call.order[-16:] in stack for call in calls[-50:])
    for size in (128, 256):
        orders = np.array([list(call.order) for call in calls if len(call.order) == size])
        assert (np.sort(orders) == np.arange(size)).all()
        for before in (np.arange(size), np.roll(orders, 1, axis=0)):
            assert looks_uniform((orders - before) % size, size)


def test_the_kind_of_order_reaches_every_kernel():
    orders = {call.order for call in observe(sign, shuffled("independent", 1, "reverse"))[0]}
    assert orders == {bytes(range(size))[::way] for size in (128, 256) for way in (1, -1)}


@pytest.mark.parametrize("name", ["1d-full", "3d-independent", "3d-group-vertical"])
def test_only_the_accepted_z_meets_an_unshuffled_kernel(name):
    assert observe(keygen, CONFIGURATIONS[name])[1] == []
    assert observe(sign, CONFIGURATIONS[name])[1] == ["pack_signed"] * L
    assert len(set(observe(sign, UNSHUFFLED)[1])) > 10


@pytest.mark.parametrize("operation", PROGRAMS)
def test_k_is_copied_in_a_random_order(operation):
    core, orders = m4_core(), set()
    public, secret, signature = map(bytearray, expected(65))
    calls = {
        keygen: ("lk_mldsa_keygen_from_seed", public, secret, SEED),
        sign: ("lk_mldsa_sign_mu", signature, bytes(64), secret, len(secret), SEED),
    }
    function, *arguments = calls[operation]
    for dependence in DEPENDENCES:
        accesses = core.watch(function, 65, shuffled(dependence, 1), *arguments, on=secret)
        order = tuple(access.offset - 32 for access in accesses if 32 <= access.offset < 64)
        assert sorted(order) == list(range(32))
        orders.add(order)
    assert len(orders) == 3


def vertical_rounds(protection, seed=0):
    """The jobs of each round, as (vector, calls): 0 is s1, 1 is s2 and 2 is t0."""
    calls = observe(sign, protection | VERTICAL, seed)[0]
    s1 = min(call.poly for call in calls[:L])
    position = 2 * L + 3 * K

    def take(kernels):
        nonlocal position
        for jobs, count in ((3, L), (2, K - L)):
            round_ = []
            for _ in range(jobs):
                job = calls[position : position + count * len(kernels)]
                position += len(job)
                assert [call.kernel for call in job] == [k for k in kernels for _ in range(count)]
                index = (job[0].poly - s1) // 1024
                round_.append(((index >= L) + (index >= L + K), job))
            yield round_

    rounds = list(take(["ntt"]))
    for _ in range(ATTEMPTS):
        position += 2 * L + K * L + 3 * K + 1
        rounds += take(["multiply_m4", "intt", "combine", "reaches_m4"])
    return rounds


def test_vertical_jobs_come_in_a_fresh_uniform_order():
    runs = [vertical_rounds(shuffled("full", 1), seed) for seed in range(12)]
    orders = [[tuple(vector for vector, _ in round_) for round_ in each] for each in runs]
    for parity, vectors in enumerate([(0, 1, 2), (1, 2)]):
        every = list(itertools.permutations(vectors))
        numbers = np.array([[every.index(order) for order in each[parity::2]] for each in orders])
        assert looks_uniform(numbers, len(every))
        assert looks_uniform(np.diff(numbers) % len(every), len(every))
        assert len(set(numbers[:, 0])) > 1  # the key's transforms


def test_vertical_jobs_keep_the_orders_of_their_groups():
    protection = shuffled("group", 1)
    calls = observe(sign, protection | VERTICAL)[0]
    of_s1, of_s2, of_t0 = (calls[start].order for start in (0, 2 * L, 2 * L + 2 * K))
    orders = defaultdict(set)
    for vector, job in itertools.chain(*vertical_rounds(protection)[2:]):
        orders[vector] |= {call.order for call in job if len(call.order) == 256}
    assert orders[0] == {of_s1} and orders[2] == {of_t0}
    assert len(orders[1]) == 1 and not orders[1] & {of_s1, of_s2, of_t0}


@pytest.mark.parametrize("name", ["1d-full", "3d-group", "1d-independent"])
def test_no_order_decides_a_branch_so_vertical_jobs_look_alike(name):
    """These words are never rejected, and give different orders of jobs, rows and coefficients."""
    core, paths = m4_core(), []
    for word in (0xFFFFFFFF, 1):
        path = []
        core.queue_random([word] * 20_000)
        with core.hook(unicorn.UC_HOOK_BLOCK, lambda _, at, *__, path=path: path.append(at)):
            assert sign(core, CONFIGURATIONS[name] | VERTICAL) == (OK, expected(65)[2])
        paths.append(path)
    assert paths[0] == paths[1]


@pytest.mark.parametrize("without", [0, 1])
def test_a_build_without_shuffling_refers_to_none_of_it(tmp_path, without):
    sources = [CORE / "src" / "mldsa" / f"{name}.c" for name in SCHEME_FILES]
    flags = [
        "-O2",
        "-mcpu=cortex-m4",
        "-ffunction-sections",
        f"-DLK_WITHOUT_ALL_SHUFFLED={without}",
    ]
    roots = ["-Wl,--gc-sections,-u,lk_mldsa_sign,-u,lk_mldsa_keygen"]
    run(["arm-none-eabi-gcc", *flags, *INCLUDES, *sources, "-r", *roots, "-o", tmp_path / "a.o"])
    references = run(["arm-none-eabi-readelf", "--relocs", "--wide", tmp_path / "a.o"])
    for name in ("lk_mldsa_ordered_", "lk_mldsa_layered_", "lk_mldsa_vertical_", "lk_order_fill"):
        assert (name in references) != without
