import functools
import itertools
import operator
import pickle

import numpy as np
import pytest
from scipy import stats

from leakline.scenario.inputs import Inputs
from leakline.scenario.schema import Scenario
from leakline.scenario.streams import Rows
from support.bare_machine import failure, write

Q = 3329
KINDS = [
    {"type": "u8[3]"},
    {"type": "u32", "sharing": "boolean"},
    {"type": "i16[2][3]", "sharing": "boolean", "layout": "interleaved"},
    {"type": "u16[3]", "sharing": "boolean", "modulus": 4096},
    {"type": "u64", "sharing": "boolean", "shares": 2},
    {"type": "i16[5]", "sharing": "arithmetic", "modulus": Q, "range": [-2, 2]},
    {"type": "i16[2]", "sharing": "arithmetic", "modulus": Q, "share_range": [1 - Q, Q - 1]},
    {"type": "i16", "sharing": "arithmetic", "modulus": 2**16},
    {"type": "u32[2]", "sharing": "arithmetic", "modulus": 2**32 - 5, "layout": "interleaved"},
    {"type": "u64", "sharing": "arithmetic", "modulus": 2**64},
    {"type": "i64[2]", "sharing": "arithmetic", "modulus": 2**61 - 1},
    {"type": "u32", "sharing": "arithmetic", "modulus": Q, "shares": 1},
]


def inputs_of(*args, seed=1, **keys):
    named = [
        {"name": name, "role": "secret"} | arg for name, arg in zip("xyzw", args, strict=False)
    ]
    keys = {"file": "s.toml", "name": "s", "function": "f", "sources": "f.c", "shares": 3} | keys
    return Inputs(Scenario(**keys, args=named), seed)


def shares_of(argument, raw):
    """Each element's shares as Python's ints, read from the bytes one by one."""
    size, count = argument.type.element_size, argument.type.count
    numbers = [
        int.from_bytes(raw[at : at + size].tobytes(), "little", signed=argument.type.signed)
        for at in range(0, len(raw), size)
    ]
    n = len(numbers) // count
    interleaved = argument.layout == "interleaved"
    return [numbers[i * n : i * n + n] if interleaved else numbers[i::count] for i in range(count)]


def every_way(inputs):
    yield inputs.for_correctness
    for fixed, masks in [("seeded", "fresh"), ("zero", "zero"), ("random", "frozen")]:
        yield functools.partial(inputs.for_leakage, fixed, masks=masks)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_shares_recombine_to_the_value_and_stay_in_range(kind):
    inputs = inputs_of(kind)
    (argument,) = inputs.scenario.args
    low, high = argument.share_range or argument.residues
    for draw in every_way(inputs):
        batch = draw(0, 100)
        assert batch.values["x"].shape == (100, *argument.type.shape)
        for raw, values in zip(batch.raw["x"], batch.values["x"].reshape(100, -1), strict=True):
            for shares, value in zip(shares_of(argument, raw), values.tolist(), strict=True):
                assert len(shares) == argument.share_count(3)
                assert argument.value_range[0] <= value <= argument.value_range[1]
                assert all(low <= share <= high for share in shares)
                if argument.sharing == "arithmetic":
                    assert (sum(shares) - value) % argument.modulus == 0
                else:
                    assert functools.reduce(operator.xor, shares) == value


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_trace_does_not_depend_on_its_batch(kind):
    inputs = inputs_of(kind, kind | {"role": "random"}, {"type": "u8[5]", "role": "output"})
    cuts = [0, 1, 2, 5, 5, 6, 33, 70]
    for draw in every_way(inputs):
        parts = [draw(first, last - first) for first, last in itertools.pairwise(cuts)]
        for name, raw in draw(0, 70).raw.items():
            assert np.array_equal(raw, np.concatenate([part.raw[name] for part in parts]))


def test_rows_are_numpys_philox_stream():
    words = np.random.Philox(key=7).random_raw(300).view(np.uint8)
    assert np.array_equal(Rows(7, 101, 9).bits(13, np.dtype("u1")).ravel(), words[1313:1430])


def test_seed_name_and_argument_each_change_the_draw():
    kind = {"type": "u64"}
    others = [inputs_of(kind, kind), inputs_of(kind, kind, seed=2), inputs_of(kind, kind, name="t")]
    drawn = [int(v[1]) for i in others for v in i.for_leakage("zero", 0, 2).values.values()]
    assert len(set(drawn)) == 6
    assert others[0].seed_for("a") != others[0].seed_for("b")


@pytest.mark.parametrize(
    "kind",
    [
        {"sharing": "boolean", "modulus": 8},
        {"sharing": "arithmetic", "modulus": 7},
        {"sharing": "arithmetic", "modulus": 7, "share_range": [-7, 6]},
    ],
    ids=str,
)
def test_any_two_of_three_shares_are_uniform_in_both_classes(kind):
    raw = inputs_of({"type": "i8"} | kind).for_leakage("seeded", 0, 40_000).raw["x"].astype(int)
    size = 14 if "share_range" in kind else kind["modulus"]
    for parity, (i, j) in itertools.product((0, 1), itertools.combinations(range(3), 2)):
        _, counts = np.unique(raw[parity::2, i] * 256 + raw[parity::2, j], return_counts=True)
        assert len(counts) == size**2
        assert stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.parametrize(("bits", "span"), [(32, 3 * 2**30), (64, 3 * 2**62)])
def test_a_wide_modulus_has_no_bias(bits, span):
    """Reducing one word of the type would make the lowest third twice as likely."""
    values = Rows(1, 0, 9000).between(0, span - 1, 1, np.dtype(f"u{bits // 8}"))
    assert stats.chisquare(np.bincount((values.ravel() // (span // 3)).astype(int))).pvalue > 1e-4


def test_classes_public_arguments_and_outputs():
    inputs = inputs_of(
        {"type": "u32", "range": [5, 2**31]},
        {"type": "u32[2]", "fixed": [8, 9]},
        {"type": "u32", "role": "public"},
        {"type": "u32", "role": "output", "bytes": 16},
    )
    assert inputs.fixed_values() == ["zero", "seeded"]
    zero, seeded = (inputs.for_leakage(fixed, 10, 40) for fixed in inputs.fixed_values())
    assert set(zero.values["x"][::2]) == {5}
    assert len(set(seeded.values["x"][::2]) - {5}) == 1
    for batch in (zero, seeded):
        assert len(set(batch.values["x"][1::2])) == len(set(batch.values["y"][1::2, 0])) == 20
        assert (batch.values["y"][::2] == [8, 9]).all()
        assert len(set(batch.values["z"])) == 1
        assert not batch.raw["w"].any()
    assert len(set(inputs.for_leakage("random", 0, 40).values["x"])) == 40
    cases = inputs.for_correctness(0, 40)
    assert len(np.unique(cases.raw["w"], axis=0)) == 40
    assert len(set(cases.values["z"])) > 20 < len(set(cases.values["y"][:, 0]))


def test_which_tests_make_a_verdict():
    assert inputs_of({"type": "u8", "fixed": 3}).fixed_values() == ["given"]
    both_random = inputs_of({"type": "u8"}, leakage={"compare": "random-random"})
    assert both_random.fixed_values() == ["random"]
    for seed in range(8):
        bit = inputs_of({"type": "u8", "range": [0, 1]}, seed=seed)
        assert bit.for_leakage("seeded", 0, 1).values["x"][0] == 1


def test_masks_can_be_switched_off_or_frozen():
    inputs = inputs_of(
        {"type": "u32", "sharing": "boolean"}, {"type": "u32", "role": "random", "range": [1, Q]}
    )
    zero, frozen = (inputs.for_leakage("seeded", 0, 20, masks) for masks in ("zero", "frozen"))
    assert not zero.raw["x"][:, 4:].any()
    assert set(zero.values["y"]) == {1}
    assert frozen.raw["x"][:, 4:].any()
    assert len(np.unique(frozen.raw["x"][:, 4:], axis=0)) == len(set(frozen.values["y"])) == 1


def test_boundary_values_are_met_alone_in_pairs_and_under_many_sharings():
    q, gamma2 = 8380417, 95232
    shared = {
        "type": "i32",
        "sharing": "arithmetic",
        "modulus": q,
        "boundary": [gamma2, q - gamma2],
    }
    batch = inputs_of(shared, {"type": "i32"}, shares=2).for_correctness(0, 1000)
    x, y = batch.values["x"].tolist(), batch.values["y"].tolist()
    assert x[:4] == [0, q - 1, 0, 1]
    assert {q - 2, q // 2, *(1 << bit for bit in range(23))} <= set(x)
    assert {1 << bit for bit in range(31)} <= set(y)
    pairs = itertools.product([0, 1, q - 1, gamma2, q - gamma2], [0, 1, -1, 2**31 - 1, -(2**31)])
    assert set(pairs) <= set(zip(x, y, strict=True))
    shares = batch.raw["x"].view(np.int32)
    assert len(np.unique(shares[batch.values["x"] == gamma2], axis=0)) > 30
    assert {0, q - 1} <= set(shares[4:, 0]) & set(shares[4:, 1])
    assert len(set(y[4::2])) == 498


def test_a_polynomial_meets_its_boundaries_within_a_few_cases():
    values = (
        inputs_of({"type": "i16[256]", "range": [1 - Q, Q - 1]}).for_correctness(0, 6).values["x"]
    )
    assert {0, 1, -1, Q - 1, 1 - Q, 2048, -2048} <= set(values[5])
    assert len(set(values[4])) > 200


def test_boundaries_can_be_left_out():
    values = (
        inputs_of({"type": "u64", "usual_boundaries": False}).for_correctness(0, 99).values["x"]
    )
    assert len(set(values)) == 99


def test_a_batch_beyond_the_limit_is_refused():
    assert "limit" in failure(inputs_of({"type": "u8[1000000]"}).for_correctness, 0, 10**7).message


def generated(tmp_path, body):
    write(tmp_path, {"g.py": f"def make(rng, case, step, secrets_only):\n    {body}\n"})
    kinds = [{"type": "u32[2]", "sharing": "boolean"}, {"type": "u32", "role": "public"}]
    return inputs_of(*kinds, generator=f"{tmp_path}/g.py:make", parameters={"step": 7})


def test_a_generator_is_told_when_its_public_arguments_are_not_used(tmp_path):
    body = 'return {"x": [secrets_only, 0], "y": 5 + secrets_only}'
    values = generated(tmp_path, body).for_leakage("seeded", 0, 4).values
    assert (values["x"][:, 0].tolist(), set(values["y"])) == ([0, 1, 0, 1], {5})


def test_a_generator_gives_structured_inputs(tmp_path):
    body = 'a = rng.integers(2**31); return {"x": [a, a + step], "y": a if case is None else case}'
    inputs = pickle.loads(pickle.dumps(generated(tmp_path, body)))
    assert inputs.fixed_values() == ["seeded"]
    batch = inputs.for_leakage("seeded", 0, 20)
    x, y = batch.values["x"], batch.values["y"]
    assert (x[:, 1] == x[:, 0] + 7).all()
    assert set(x[::2, 0]) == set(y)
    assert (len(set(y)), len(set(x[:, 0]))) == (1, 11)
    assert np.array_equal(inputs.for_leakage("seeded", 7, 5).raw["x"], batch.raw["x"][7:12])
    assert inputs.for_leakage("seeded", 0, 1).count == 1
    assert inputs.for_correctness(3, 4).values["y"].tolist() == [3, 4, 5, 6]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('return {"xx": 1}', "unknown name `xx`; did you mean `x`?"),
        ('return {"x": 1}', "returns 1 values for `x`"),
        ('return {"y": -1}', "gives -1 in `y`"),
        ('return {"y": 1} if case else {"x": [1, 2]}', "the same arguments each time"),
        ("return {}", "at least one"),
    ],
)
def test_a_faulty_generator(tmp_path, body, message):
    assert message in failure(generated(tmp_path, body).for_correctness, 0, 2).message
