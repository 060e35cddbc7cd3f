"""Seeded programs of random instructions, with branches, loops and calls that depend on data."""

from leakline.isa.decode import decode, next_it_state
from leakline.isa.instruction import LR, PC, SP, Op
from support.encodings import random_instruction

BUFFER_BYTES = 2560
_CONDITIONS = "eq ne cs cc mi pl vs vc hi ls ge lt gt le"
_TRANSFERS = (Op.LOAD, Op.STORE)


def _is_safe(row):
    """It stays in the buffer once its address registers are set, and leaves the path alone."""
    if row.op in (Op.OPAQUE, Op.IT) or row.exclusive or row.writes & (1 << SP | 1 << PC):
        return False
    if row.op not in _TRANSFERS:
        return True
    near = (row.imm + 1024) % 2**32 <= 2048
    return near and row.rn not in (SP, PC, row.rm)


def _emitted(code):
    return [
        f".hword {int.from_bytes(code[at : at + 2], 'little')}" for at in range(0, len(code), 2)
    ]


class RandomProgram:
    """Routines that take any registers, and work on the global `buffer`."""

    def __init__(self, rng):
        self.rng, self.labels, self.lines = rng, 0, [".syntax unified", ".thumb"]

    def text(self):
        return "\n".join(self.lines) + "\n"

    def routine(self, name, blocks, branches):
        self.callees = []
        for _ in range(2 * branches):
            callee = self._label()
            self.lines += [
                ".thumb_func",
                f"{callee}:",
                "push {lr}",
                *self._blocks(4, 1),
                "pop {pc}",
            ]
            self.callees.append(callee)
        self.lines += [f".global {name}", f".type {name}, %function", f"{name}:", "push {lr}"]
        self.lines += ["msr APSR_nzcvqg, r0", *self._blocks(blocks, 2 * branches)]
        self.lines += ["eor r0, r0, lr", "mrs lr, APSR", "pop {pc}"]

    def _label(self):
        self.labels += 1
        return f"place{self.labels}"

    def _register(self):
        return f"r{self.rng.randrange(8)}"

    def _blocks(self, count, depth):
        kinds = [self._instruction] * 6 + [self._it_block, self._stir]
        if depth:
            kinds += [self._skip, self._loop, self._switch, self._call]
        return [line for _ in range(count) for line in self.rng.choice(kinds)(depth - 1)]

    def _aim(self, row):
        if row.op not in _TRANSFERS:
            return []
        spread = self.rng.choice([0, 0, 0x3C] + [1, 3, 0x3F] * (not row.aligned))
        lines = [f"and r{row.rn}, r{row.rn}, #{spread}"]
        other = "r1" if row.rn == 0 else "r0"
        lines += [f"push {{{other}}}", f"movw {other}, #:lower16:buffer + {BUFFER_BYTES // 2}"]
        lines += [f"movt {other}, #:upper16:buffer + {BUFFER_BYTES // 2}"]
        lines += [f"add r{row.rn}, {other}", f"pop {{{other}}}"]
        if row.rm is not None:
            lines.append(f"and r{row.rm}, r{row.rm}, #{self.rng.choice([0, 15])}")
        return lines

    def _instruction(self, depth):
        transfers = self.rng.random() < 0.2
        accept = (lambda row: row.op in _TRANSFERS and _is_safe(row)) if transfers else _is_safe
        code, row = random_instruction(self.rng, 0, accept)
        return self._aim(row) + _emitted(code)

    def _it_block(self, depth):
        it = (0xBF00 | self.rng.randrange(14) << 4 | self.rng.randrange(1, 16)).to_bytes(
            2, "little"
        )
        lines, aim, state = _emitted(it), None, next_it_state(decode(it, 0, 0), it, 0)
        while state:
            # Only the first may be a transfer: the others could move its address.
            transfers = aim is None and self.rng.random() < 0.5
            code, row = random_instruction(
                self.rng, state, lambda r, t=transfers: _is_safe(r) and (r.op in _TRANSFERS) == t
            )
            aim = self._aim(row) if aim is None else aim
            lines, state = lines + _emitted(code), next_it_state(row, code, state)
        return aim + lines

    def _stir(self, depth):
        """Fresh values, since random instructions drive registers towards constants."""
        one, other = (f"r{n}" for n in self.rng.sample([*range(13), LR], 2))
        flags = [f"msr APSR_nzcvqg, {other}"] if self.rng.random() < 0.3 else []
        draw = [f"movw {one}, #0x0808", f"movt {one}, #0x5006", f"ldr {other}, [{one}]"]
        return [*draw, f"ldr {one}, [{one}]", *flags]

    def _skip(self, depth):
        over, body = self._label(), self._label()
        if self.rng.random() < 0.7:
            test = [f"b{self.rng.choice(_CONDITIONS.split())}.w {over}"]
        else:
            register, jump = self._register(), self.rng.choice(["cbz", "cbnz"])
            test = [f"and {register}, #1", f"{jump} {register}, {body}", f"b.w {over}", f"{body}:"]
        return [*test, *self._blocks(3, depth), f"{over}:"]

    def _loop(self, depth):
        top, counter = self._label(), self._register()
        start = [f"and {counter}, #3", f"{top}:", f"push {{{counter}}}"]
        end = [f"pop {{{counter}}}", f"subs {counter}, #1", f"bpl.w {top}"]
        return start + self._blocks(3, depth) + end

    def _switch(self, depth):
        index, table, end = self._register(), self._label(), self._label()
        cases = [self._label() for _ in range(4)]
        lines = [f"and {index}, #3", f"tbh [pc, {index}, lsl #1]", f"{table}:"]
        lines += [f".hword ({case} - {table}) / 2" for case in cases]
        for case in cases:
            lines += [f"{case}:", *self._blocks(1, depth), f"b.w {end}"]
        return [*lines, f"{end}:"]

    def _call(self, depth):
        if not self.callees:
            return []
        condition = self.rng.choice(_CONDITIONS.split())
        callee = self.rng.choice(self.callees)
        return self.rng.choice([[f"bl {callee}"], [f"it {condition}", f"bl{condition} {callee}"]])
