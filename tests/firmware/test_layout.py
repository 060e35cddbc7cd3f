"""The compiler is the judge of the calling convention: C receives what the reference does."""

import pytest
from unicorn import arm_const

from leakline.scenario.inputs import Inputs
from support.bare_machine import Machine, failure, laid_out, mismatches, scenario_in, stream_word

CORES = ["cortex-m0plus", "cortex-m3", "cortex-m4"]


def project(folder, args, code, reference="", keys="", files=None):
    text = f'function = "f"\nshares = 2\n{keys}\nargs = [\n' + "".join(
        f"{{ {a} }},\n" for a in args
    )
    files = {"f.c": f"#include <stdint.h>\n#include <stddef.h>\n{code}", **(files or {})}
    text += f"]\nsources = {list(files)}\n"
    text += 'correctness.reference = "ref.py:f"' if reference else ""
    return scenario_in(folder, text, files | {"ref.py": reference})


def arg(name, role, datatype, more=""):
    return f'name = "{name}", role = "{role}", type = "{datatype}"' + (f", {more}" if more else "")


@pytest.mark.parametrize(
    "types",
    [
        "int64_t int8_t",
        "uint8_t int16_t uint64_t int8_t uint16_t int64_t uint32_t",
        "int32_t int32_t int32_t int64_t int8_t",
    ],
)
def test_values_go_in_registers_and_on_the_stack(tmp_path, types):
    names = {f"a{index}": name for index, name in enumerate(types.split())}
    args = [
        arg("out", "output", f"u64[{len(names)}]"),
        arg("last", "output", "i64", 'by = "return"'),
    ]
    args += [arg(name, "secret", datatype, 'by = "value"') for name, datatype in names.items()]
    parameters = ", ".join(f"{datatype} {name}" for name, datatype in names.items())
    body = "".join(f"*out++ = {name};" for name in names)
    code = f"int64_t f(uint64_t *out, {parameters}) {{ {body} return a1; }}"
    reference = "def f(**a): return {'out': [v % 2**64 for v in a.values()], 'last': a['a1']}"
    assert mismatches(project(tmp_path, args, code, reference)) == []


def test_shares_by_value_in_place_buffers_and_a_narrow_result(tmp_path):
    args = [
        arg("x", "secret", "u8", 'sharing = "boolean", by = "value"'),
        arg("p", "secret", "u8[5]", "in_place = true, bytes = 11"),
        arg("k", "public", "u8", 'by = "value", fixed = 3'),
        arg("y", "output", "i8", 'by = "return"'),
    ]
    code = "int8_t f(uint8_t x0, uint8_t x1, uint8_t *p, uint8_t k) { p[4] = x0 ^ x1; return -k; }"
    scenario = project(tmp_path, args, code, "def f(x, p): return {'p': [*p[:4], x], 'y': -3}")
    assert mismatches(scenario) == []
    assert laid_out(scenario).call.secret_bytes.tolist() == [1, 1, 0, 15, 1, 0]
    wrong = project(
        tmp_path,
        args,
        code.replace("p[4]", "p[3]"),
        "def f(x, p): return {'p': [*p[:4], x], 'y': -3}",
    )
    assert {mismatch.name for mismatch in mismatches(wrong)} == {"p"}


def test_structs_and_globals(tmp_path):
    code = """
struct context { uint8_t tag; uint64_t wide; uint16_t key[2][3]; uint8_t *data; uint8_t sum; };
struct { uint8_t before, given[2], after; uint32_t skipped, result; } state = {9, {0}, 8};
void f(uint32_t *first, struct context *c, uint32_t *third) {
    *first = c->wide >> 32;
    *third = c->key[0][2] ^ c->key[1][2];
    c->sum = c->tag ^ c->data[2];
    state.result = state.before + state.given[1] + state.after;
}
"""
    member = 'struct = "c"'
    args = [
        arg("first", "output", "u32"),
        arg("tag", "public", "u8", member),
        arg("wide", "secret", "u64", member),
        arg("given", "secret", "u8[2]", 'variable = "state", offset = 1'),
        arg("third", "output", "u32"),
        arg("key", "secret", "u16[3]", f'{member}, sharing = "boolean"'),
        arg("data", "public", "u8[3]", f'{member}, by = "pointer"'),
        arg("sum", "output", "u8", member),
        arg("result", "output", "u32", 'variable = "state", offset = 8'),
    ]
    reference = """
def f(tag, wide, given, key, data):
    return {"first": wide >> 32, "third": key[2], "sum": tag ^ data[2], "result": 17 + given[1]}
"""
    scenario = project(tmp_path, args, code, reference)
    assert mismatches(scenario) == []
    layout = laid_out(scenario)
    column = layout.call.inputs.tolist().index(layout.firmware.symbol("state").address)
    assert layout.call.secret_bytes[column] == 0b0110
    for offset, message in [("9", "`state` has 12 bytes"), ("2", "`result` overlaps `given`")]:
        wrong = project(tmp_path, [*args[:-1], args[-1].replace("= 8", f"= {offset}")], code)
        assert message in failure(laid_out, wrong).message


def test_small_overruns_are_not_writable_and_are_described(tmp_path):
    args = [
        arg("a", "output", "u8[5]"),
        arg("b", "secret", "u32"),
        arg("big", "output", "u8[60000]"),
    ]
    args += [arg("more", "public", "u8[60000]")]
    layout = laid_out(project(tmp_path, args, "int count; void f(void) { count++; }"))
    call = layout.call

    def writable(address):
        return any(start <= address < end for start, end in call.writable)

    for register, size in enumerate([5, 4, 60000, 60000]):
        start = call.constants[register]
        assert start % 8 == 0 and writable(start) and writable(start + size - 1)
        assert not any(writable(start - 1 - n) or writable(start + size + n) for n in range(256))
    regions = [layout.firmware.board.region_at(call.constants[n]).name for n in range(4)]
    assert regions == ["sram", "sram", "ccm", "sram"]
    count = layout.firmware.symbol("count").address
    assert writable(count) and writable(call.stack_limit) and writable(call.stack_pointer - 1)
    assert not writable(call.stack_limit - 1) and not writable(call.stack_pointer)
    assert call.stack_limit > call.constants[3] + 60000
    places = {
        call.constants[0] + 2: "byte 2 of `a`",
        call.constants[0] + 9: "4 bytes past the end of `a`",
        call.constants[1] - 1: "1 byte before the start of `b`",
        call.stack_limit - 8: "8 bytes below the stack's limit",
        call.stack_pointer - 8: "the stack",
        count: "byte 0 of the variable `count`",
        call.entry: "the code of `f`",
        0x40023830: "the rcc registers",
        0x60000000: "unmapped memory",
    }
    assert {address: layout.describe(address) for address in places} == places


def test_what_does_not_fit_needs_the_larger_board(tmp_path):
    args, code = [arg("a", "secret", "u8[100000]", 'sharing = "boolean"')], "void f(void) {}"
    assert "no RAM left for `a`" in failure(laid_out, project(tmp_path, args, code)).message
    assert (
        len(laid_out(project(tmp_path, args, code, keys='board = "m4-640k"')).call.inputs) == 50000
    )


SETUP = """
uint32_t schedule;
void expand(const uint32_t *key, int rounds) {
    volatile uint32_t spilled[40];
    for (int i = 0; i < 40; i++) spilled[i] = *key;
    schedule = spilled[39] + rounds;
#ifdef __ARM_FP
    __asm__ volatile("vmov s15, %0" :: "r"(*key));
#endif
}
uint32_t f(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e) {
    return schedule ^ a ^ 2 * b ^ 3 * c ^ 4 * d ^ 5 * e;
}
"""


@pytest.mark.parametrize("core", CORES)
def test_a_setup_call_runs_first_and_leaves_nothing_behind(tmp_path, core):
    args = [arg(name, "secret", "u32", 'by = "value"') for name in "abcde"]
    args += [
        arg("key", "secret", "u32", "setup_only = true"),
        arg("y", "output", "u32", 'by = "return"'),
    ]
    reference = (
        "def f(a, b, c, d, e, key): return {'y': (key + 10 ^ a ^ 2*b ^ 3*c ^ 4*d ^ 5*e) % 2**32}"
    )
    keys = f'core = "{core}"\nsetup = {{ function = "expand", args = ["key", 10] }}'
    scenario = project(tmp_path, args, SETUP, reference, keys)
    assert mismatches(scenario) == []

    layout = laid_out(scenario)
    call, states = layout.call, []
    assert call.window.function == layout.firmware.symbol("f").address
    batch = Inputs(scenario, 1).for_leakage("random", 0, 2)
    for row, words in enumerate(layout.pack(batch)):
        machine = Machine(layout, words)
        machine.uc.reg_write(arm_const.UC_ARM_REG_R4, 44)
        machine.run_to(call.window.after_setup)
        assert [machine.read(n) for n in range(5)] == [*(batch.values[n][row] for n in "abcd"), 44]
        assert not any(machine.uc.mem_read(call.stack_limit, call.stack_pointer - call.stack_limit))
        others = ["R12", "LR", "APSR", *(["S15"] if layout.firmware.has_fpu else [])]
        states.append([machine.uc.reg_read(getattr(arm_const, f"UC_ARM_REG_{n}")) for n in others])
    assert states[0] == states[1]


def test_a_setup_call_gets_the_routines_arguments_by_default(tmp_path):
    code = "void init(int a, int b, int c, int *d) { *d = a + c; }\n"
    code += "void f(int a, int b, int c, int *d) { *d += b; }"
    args = [arg(name, "public", "u8", 'by = "value"') for name in "abc"] + [
        arg("d", "output", "u32")
    ]
    reference = "def f(a, b, c): return {'d': a + b + c}"
    assert mismatches(project(tmp_path, args, code, reference, 'setup = "init"')) == []


RANDOM = """
int randombytes(uint8_t *, size_t), fill(void *, uint8_t *, size_t);
uint8_t byte(void); uint16_t half(void); uint32_t word(void); uint64_t pair(void);
void f(uint8_t *bytes, uint64_t *numbers) {
    numbers[0] = randombytes(bytes, 0) + randombytes(bytes, 4) + fill(0, bytes + 4, 7);
    numbers[1] = byte(), numbers[2] = half(), numbers[3] = word(), numbers[4] = pair();
}
"""
OWN = """
int randombytes(volatile char *p, unsigned n) { while (n--) *p++ = 4; return -1; }
unsigned word(void) { return *(volatile unsigned *)0x60000000 * 12345; }
"""


@pytest.mark.parametrize(
    "keys", [*(f'core = "{core}"' for core in CORES), 'flags = "-O0 -mfloat-abi=soft"']
)
def test_random_functions_are_replaced_or_supplied(tmp_path, keys):
    keys += """
rng = [
  { function = "randombytes", kind = "bytes" },
  { function = "fill", kind = "bytes", buffer = 1, length = 2, returns = 1 },
  { function = "byte", kind = "u8" }, { function = "half", kind = "u16" },
  { function = "word", kind = "u32" }, { function = "pair", kind = "u64" },
]"""
    w = [stream_word(index) for index in range(8)]
    expected = {
        "bytes": b"".join(word.to_bytes(4, "little") for word in w[:3])[:11],
        "numbers": [1, w[3] % 2**8, w[4] % 2**16, w[5], w[6] | w[7] << 32],
    }
    args = [arg("bytes", "output", "u8[11]"), arg("numbers", "output", "u64[5]")]
    scenario = project(tmp_path, args, RANDOM, f"def f(): return {expected}", keys, {"own.c": OWN})
    assert mismatches(scenario, cases=1) == []


def test_a_random_function_beside_its_caller_is_not_inlined(tmp_path):
    code = "uint32_t word(void) { return 4; }\nuint32_t f(void) { return word() ^ word(); }"
    reference = f"def f(): return {{'y': {stream_word(0) ^ stream_word(1)}}}"
    keys = 'rng = { function = "word", kind = "u32" }'
    args = [arg("y", "output", "u32", 'by = "return"')]
    assert mismatches(project(tmp_path, args, code, reference, keys), cases=1) == []


TRIGGERS = """
__attribute__((noipa)) void high(void) { *(volatile int *)0x40020018 = 1; }
__attribute__((noipa)) void low(void) { *(volatile int *)0x40020018 = 2; }
static int inlined(void) { return 4; }
int also_inlined(void) { return 5; }
int f(void) { high(); low(); return inlined() + also_inlined(); }
"""


def test_a_window_is_a_function_or_two_places(tmp_path):
    layout = laid_out(
        project(tmp_path, [], TRIGGERS, keys='window = { start = "high+2", stop = "low" }')
    )
    high, low = (layout.firmware.symbol(name).address for name in ("high", "low"))
    assert (layout.call.window.start, layout.call.window.stop) == (high + 2, low)
    assert (
        laid_out(project(tmp_path, [], TRIGGERS, keys='window = "low"')).call.window.function == low
    )


@pytest.mark.parametrize(
    "keys",
    [
        'window = "also_inlined"',
        'secret_random = "also_inlined"',
        'rng = { function = "inlined", kind = "u32" }',
        'declassify = { at = "inlined", in_register = "r0", type = "u32", reason = "public" }',
    ],
)
def test_a_hook_on_an_inlined_function_is_an_error(tmp_path, keys):
    error = failure(laid_out, project(tmp_path, [], TRIGGERS, keys=keys))
    assert ("has no symbol" in error.message, error.line) == (True, 3)
