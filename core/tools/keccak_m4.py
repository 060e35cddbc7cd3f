"""Writes src/keccak/permute_m4.S; with --check, fails if that file is out of date.

A lane is two words: half 0 holds its even bits and half 1 its odd bits. A round is ten half rows,
each of which loads five words, applies theta, rho, pi and chi, and stores five words. Theta's ten
column effects are computed by the round before, and pass from round to round in r0 to r9.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from thumb_scheduler import Block, Word

TARGET = Path(__file__).resolve().parents[1] / "src" / "keccak" / "permute_m4.S"
REGISTERS = [*(f"r{number}" for number in range(13)), "lr"]
COLUMNS = [(x, half) for x in range(5) for half in range(2)]

# The three tables below affect speed only. They are the best that a random search found.
# The order of the half rows (y, half), and the x whose words join their column's parity at once.
HALF_ROWS = [
    (0, 0, "0124"),
    (4, 0, "124"),
    (3, 0, "1234"),
    (1, 0, "12"),
    (0, 1, "0123"),
    (4, 1, "01234"),
    (2, 1, "01234"),
    (3, 1, "01234"),
    (1, 1, "0123"),
    (2, 0, "24"),
]
# The order in which the other words do, at the end of the round.
LATE_COLUMNS = [(4, 1), (2, 0), (1, 0), (2, 1), (3, 0), (4, 0), (0, 0), (1, 1), (0, 1), (3, 1)]
# The effects are kept at these rotations, which a round can give them without an instruction.
EFFECT_ROTATIONS = [28, 23, 15, 1, 25, 11, 1, 14, 12, 0]

Position = tuple[int, int, int]  # x, y, half
Layout = Callable[[Position], str]


def rho_offsets() -> dict[tuple[int, int], int]:
    """FIPS 202, algorithm 2."""
    offsets = {(0, 0): 0}
    x, y = 1, 0
    for t in range(24):
        offsets[x, y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


def round_constants() -> list[list[int]]:
    """FIPS 202, algorithms 5 and 6, as halves."""
    constants, register = [], 1
    for _ in range(24):
        halves = [0, 0]
        for bit in (2**j - 1 for j in range(7)):
            halves[bit % 2] |= (register & 1) << bit // 2
            register = register << 1 ^ (0x171 if register & 0x80 else 0)
        constants.append(halves)
    return constants


def rotated(half: int, bits: int) -> tuple[int, int]:
    """Which half of a lane, rotated by how much, is `half` of that lane rotated by `bits`."""
    return (half + bits) % 2, (bits + 1 - half) // 2


def at(base: str) -> Layout:
    return lambda position: f"{base}{8 * (position[0] + 5 * position[1]) + 4 * position[2]}"


class Round:
    """The words of one round in the order that they are computed."""

    def __init__(self, source: Layout, rotations: dict[Position, int]) -> None:
        self.words: list[Word] = []
        self.state = {
            (x, y, half): Word(rotation=rotations.get((x, y, half), 0), home=source((x, y, half)))
            for x, half in COLUMNS
            for y in range(5)
        }
        self.parities: dict[tuple[int, int], Word] = {}
        self.unsummed = set(self.state)

    def emit(self, word: Word) -> Word:
        self.words.append(word)
        return word

    def align(self, word: Word, rotation: int) -> Word:
        if word.settle(rotation):
            return word
        return self.emit(Word("ror", [(word, 0)], rotation=rotation))

    def add_to_parity(self, position: Position) -> None:
        x, _, half = position
        word = self.state[position]
        if (x, half) in self.parities:
            word = self.emit(Word("eor", [(self.parities[x, half], 0), (word, 0)], commutes=True))
        self.parities[x, half] = word
        self.unsummed.remove(position)

    def permute(
        self, given: list[Word], target: Layout, constant: str, is_last: bool = False
    ) -> None:
        """Replaces the state, given its effects."""
        effects = dict(zip(COLUMNS, given, strict=True))
        old, self.state = self.state, {}
        self.parities, self.unsummed = {}, set(old)
        offsets = rho_offsets()
        pointer = Word(rotation=0, home="sp, #CONSTANTS")
        for y, half, early in HALF_ROWS:
            row = []
            for x in range(5):
                old_x = (x + 3 * y) % 5
                old_half, twist = rotated(half, offsets[old_x, x])
                operands = [(effects[old_x, old_half], twist), (old[old_x, x, old_half], twist)]
                row.append(self.emit(Word("eor", operands)))
            for x in range(5):
                word = self.emit(Word("bic", [(row[(x + 2) % 5], 0), (row[(x + 1) % 5], 0)]))
                word = self.emit(Word("eor", [(row[x], 0), (word, 0)], commutes=True))
                if (x, y) == (0, 0):
                    iota = Word("ldr", [(pointer, 0)], rotation=0, offset=f"{constant}{4 * half}")
                    word = self.emit(Word("eor", [(word, 0), (self.emit(iota), 0)]))
                if is_last:
                    word = self.align(word, 0)
                word.home = target((x, y, half))
                self.state[x, y, half] = word
                if str(x) in early and not is_last:
                    self.add_to_parity((x, y, half))

    def next_effects(self) -> list[Word]:
        for x, half in LATE_COLUMNS:
            for y, row_half, _ in reversed(HALF_ROWS):
                if row_half == half and (x, y, half) in self.unsummed:
                    self.add_to_parity((x, y, half))
        effects = {}
        column = (0, 0)
        for _ in COLUMNS:  # in the order that frees a parity at each step
            x, half = column
            right_half, twist = rotated(half, 1)
            left, right = self.parities[(x - 1) % 5, half], self.parities[(x + 1) % 5, right_half]
            effect = self.emit(Word("eor", [(left, 0), (right, twist)], commutes=True))
            effects[column] = self.align(effect, EFFECT_ROTATIONS[COLUMNS.index(column)])
            column = ((x + 2) % 5, right_half)
        return [effects[column] for column in COLUMNS]

    def rotations(self) -> dict[Position, int]:
        for word in self.words:
            word.settle()
        return {position: word.rotation or 0 for position, word in self.state.items()}


def blocks() -> dict[str, Block]:
    state, without_lr = at("lr, #"), REGISTERS[:-1]
    effects = [Word(rotation=rotation) for rotation in EFFECT_ROTATIONS]

    first = Round(state, {})
    first.permute(first.next_effects(), at("sp, #A + "), "")
    made = {"first": Block(first.words, [], first.next_effects(), without_lr)}

    middle = Round(at("sp, #\\from + "), first.rotations())
    middle.permute(effects, at("sp, #\\to + "), "\\constant + ")
    made["middle"] = Block(middle.words, effects, middle.next_effects(), REGISTERS)
    assert middle.rotations() == first.rotations()

    last = Round(at("sp, #A + "), first.rotations())
    last.permute(effects, state, "8 + ", is_last=True)
    made["last"] = Block(last.words, effects, [], without_lr)
    return made


TEMPLATE = """\
/* Generated by tools/keccak_m4.py, which explains the design. Do not edit. */
#include "common/asm.inc"

/* The frame: two copies of the state, between which the rounds alternate, and spilled words.
 * The copies hold each word at a rotation of its own; the caller's state has none. */
#define A 0
#define B 200
#define SPILLS 400
#define CONSTANTS {constants_slot}
#define STATE (CONSTANTS + 4)
#define FRAME (STATE + 8) /* with the nine saved registers, a multiple of 8 */

table round_constants
{constants}
end_table round_constants

.macro round from, to, constant
{middle}
.endm

/* void lk_keccak_permute_m4(lk_keccak_state *state) */
function lk_keccak_permute_m4
    push.w {{r4-r11, lr}}
    sub.w sp, #FRAME
    mov32 r1, round_constants
    strd r1, r0, [sp, #CONSTANTS]
    mov.w lr, r0

    /* The effects of the caller's state, and round 0. */
{first}

    /* Rounds 1 to 22. */
1:  round A, B, 8
    round B, A, 16
    ldr.w r10, [sp, #CONSTANTS]
    ldr.w r11, =round_constants + 22 * 8
    add.w r10, #16
    str.w r10, [sp, #CONSTANTS]
    cmp.w r10, r11
    bne.w 1b

    /* Round 23. */
    ldr.w lr, [sp, #STATE]
{last}

    /* Wipe the frame. */
    .irp register, r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, r10, r12
    mov.w \\register, #0
    .endr
    mov.n r11, sp /* Renode faults on the wide form */
    .rept CONSTANTS / 48
    stmia.w r11!, {{r0-r10, r12}}
    .endr
    .rept CONSTANTS % 48 / 4
    str.w r0, [r11], #4
    .endr
    add.n sp, #FRAME
    pop.w {{r4-r11, pc}}
end_function lk_keccak_permute_m4
"""


def source() -> str:
    def indented(lines: list[str]) -> str:
        return "\n".join(f"    {line}" for line in lines)

    made = blocks()
    spills = max(block.spills for block in made.values())
    return TEMPLATE.format(
        constants=indented([f".word {even}, {odd:#010x}" for even, odd in round_constants()]),
        constants_slot=400 + 4 * (spills + spills % 2),
        **{name: indented(block.assembly()) for name, block in made.items()},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        TARGET.write_text(source())
    elif TARGET.read_text() != source():
        sys.exit(f"{TARGET} is out of date: run {Path(__file__).name}")


if __name__ == "__main__":
    main()
