import sys
from pathlib import Path

import numpy as np
import pytest

from leakline.scenario.inputs import Inputs
from leakline.scenario.reference import check_outputs, files_of, unmasked_outputs
from support.bare_machine import failure, scenario_in, write


def scenario_with(folder, code, out='type = "i16[2]"', files=None):
    text = f"""
function = "f"
sources = "f.c"
shares = 2
parameters = {{ scale = 3, table = [1] }}
args = [
  {{ name = "out", role = "output", {out} }},
  {{ name = "work", role = "output", type = "u8", compare = false }},
  {{ name = "x", role = "secret", type = "u8[2][3]", sharing = "boolean" }},
  {{ name = "n", role = "public", type = "u32", by = "value", fixed = 5 }},
]
correctness.reference = "ref.py:f"
"""
    return scenario_in(folder, text, {"ref.py": code, **(files or {})})


def check(scenario, stored, count=1):
    raw = np.tile(np.array(stored, scenario.args[0].type.dtype), (count, 1)).view(np.uint8)
    return check_outputs(scenario, Inputs(scenario, 1).for_correctness(7, count), {"out": raw})


def returning(value):
    return f"import numpy as np\ndef f():\n    return {{'out': {value}}}\n"


def test_a_reference_gets_plain_values_that_it_names_and_may_change_them(tmp_path):
    code = """
def f(n, x, scale, table, optional=1):
    assert type(n) is int and len(bytes(x[1])) == 3 and type(x[0][0]) is int
    return {"out": [n * scale, table.pop()]}
"""
    assert check(scenario_with(tmp_path, code), [15, 1], count=3) == []


ARITHMETIC = 'type = "i16[2]", sharing = "arithmetic", modulus = 17'
LAZY = 'type = "i16[2]", modulus = 17, range = [-40, 40]'


@pytest.mark.parametrize(
    ("out", "stored", "expected", "message"),
    [
        ('type = "i16[2]"', [1, -2], "(1, -2)", None),
        ('type = "i16[2]"', [1, -2], "np.array([[1], [-2]])", None),
        ('type = "i16[2]"', [1, -2], r"b'\1\0\xfe\xff'", None),
        ('type = "i16[2]"', [1, -2], "[True, np.int8(-2)]", None),
        ('type = "i16[2]"', [1, -2], "[1, 2]", "`out[1]` is -2, but the reference gives 2 (with n"),
        ('type = "i16[2]"', [1, -2], "[1, 65534]", "which i16 cannot hold"),
        ('type = "u8"', [1], "2**64 + 1", "which u8 cannot hold"),
        ('type = "u64"', [2**64 - 1], "2**64 - 1", None),
        ('type = "u64"', [2**64 - 1], "2**64 - 2", "`out` is 18446744073709551615"),
        ('type = "u64"', [2**64 - 1], "-1", "which u64 cannot hold"),
        ('type = "u8[2]", sharing = "boolean"', [1, 2, 4, 8], "[5, 10]", None),
        (
            'type = "u8[2]", sharing = "boolean", layout = "interleaved"',
            [1, 2, 4, 8],
            "[3, 12]",
            None,
        ),
        ('type = "u8[2]", sharing = "boolean"', [1, 2, 4, 8], "[3, 12]", "2 of 2 elements differ"),
        (ARITHMETIC, [-3, 32767, 1, 32767], "[15, 65534]", None),
        (ARITHMETIC, [-3, 0, 1, 0], "[14, 0]", "is 15, but the reference gives 14 (modulo 17)"),
        (ARITHMETIC + ", range = [0, 16]", [1, 1, 1, 18], "[2, 2]", "share 1 of `out[1]` is 18"),
        (LAZY, [-33, 40], "[1, 6]", None),
        (LAZY, [-33, 57], "[1, 6]", "outside its range of -40 to 40"),
        ('type = "u8[2]"', [1, 0], "lambda got: sorted(got) == [0, 1]", None),
        (
            'type = "u8[2]"',
            [1, 1],
            "lambda got: sorted(got) == [0, 1]",
            "fails the reference's pre",
        ),
    ],
)
def test_outputs_are_compared_as_numbers(tmp_path, out, stored, expected, message):
    found = check(scenario_with(tmp_path, returning(expected), out), stored)
    assert [(m.case, m.name) for m in found] == ([(7, "out")] if message else [])
    assert all(message in mismatch.message for mismatch in found)


def test_an_in_place_buffer_may_change_its_sharing(tmp_path):
    text = """
function = "f"
sources = "f.c"
shares = 2
[[args]]
name = "x"
role = "secret"
type = "u16"
sharing = "arithmetic"
modulus = 17
in_place = true
output = { sharing = "boolean" }
"""
    raw = {"x": np.array([[100, 7]], np.uint16).view(np.uint8)}
    assert unmasked_outputs(scenario_in(tmp_path, text), raw)["x"].tolist() == [100 ^ 7]


@pytest.mark.parametrize(
    ("code", "line", "message"),
    [
        ("def f():\n    return 1 // 0", 2, "the reference `f` raised ZeroDivisionError"),
        ("import sys\ndef f():\n    sys.exit(0)", 3, "called sys.exit(0)"),
        ("import sys\nsys.exit()", 2, "importing it called sys.exit"),
        ("import json\ndef f():\n    json.loads('')", 3, "raised JSONDecodeError"),
        ("\nimport no_such_module", 2, "ModuleNotFoundError"),
        ("\ndef f(:", 2, "SyntaxError"),
        ("def ff(): pass", None, "there is no function `f`; did you mean `ff`?"),
        ("\ndef f(xx): pass", 2, "takes `xx`, which the scenario lacks; did you mean `x`?"),
        ("def f(out): pass", 1, "takes `out`"),
        ("def f(): pass", 1, "returns None, not a dict"),
        ("def f(): return {}", 1, "returns nothing for the output `out`"),
        ("def f(): return {'outt': 1}", 1, "unknown name `outt`; did you mean `out`?"),
        (returning("None"), 2, "None in `out`, which is not an integer"),
        (returning("[1.0, 2.0]"), 2, "not an integer"),
        (returning("0"), 2, "returns 1 values for `out`, which is i16[2]"),
        (returning("[]"), 2, "returns 0 values"),
        (returning("lambda got: got"), 2, "neither True nor False"),
        (returning("lambda got: got[5]"), 3, "IndexError"),
    ],
)
def test_a_faulty_reference_is_an_error_at_its_line(tmp_path, code, line, message):
    error = failure(check, scenario_with(tmp_path, code), [0, 0])
    assert message in error.message
    assert (Path(error.file).name, error.line) == ("ref.py", line)


def test_each_folder_imports_its_own_siblings_and_sees_edits(tmp_path):
    code = """
import sys, pathlib
sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / "common"))
import early, far
def f():
    import late
    return {"out": [early.VALUE, late.VALUE + far.VALUE]}
"""
    write(tmp_path, {"common/far.py": "VALUE = 0"})
    one, two = (
        scenario_with(
            tmp_path / f"{n}", code, files=dict.fromkeys(["early.py", "late.py"], f"VALUE = {n}")
        )
        for n in (1, 2)
    )
    assert check(one, [1, 1]) == check(two, [2, 2]) == check(one, [1, 1]) == []
    siblings = [tmp_path / "1" / name for name in ("early.py", "late.py", "ref.py")]
    assert files_of(one) == [*siblings, tmp_path / "common" / "far.py"]
    assert not {"early", "late", "far"} & sys.modules.keys()
    assert not list(tmp_path.rglob("__pycache__"))
    write(tmp_path, {"1/late.py": "VALUE = 9"})
    assert check(one, [1, 9]) == []


def test_what_a_reference_imports_through_the_path_is_among_its_files(tmp_path, monkeypatch):
    shared = {"direct.py": "from nested.part import N", "nested/part.py": "N = 1", "lazy.py": ""}
    write(tmp_path / "path", shared | {"unused.py": ""})
    monkeypatch.syspath_prepend(tmp_path / "path")
    code = "import json, numpy\nfrom direct import N\ndef f():\n    import lazy, absent\n"
    for folder in ("first", "when they are imported already"):
        scenario = scenario_with(tmp_path / folder, code)
        expected = {tmp_path / folder / "ref.py", *(tmp_path / "path" / name for name in shared)}
        assert set(files_of(scenario)) == expected
