"""Turns straight-line Boolean code on 32-bit words into Cortex-M4 assembly.

Rotations are lazy: a register holds its value rotated right by some amount, which the barrel
shifter makes up for in the instruction that reads it. Loads are gathered into runs that each end
in a store, because the core overlaps those and every access then costs one cycle.
"""

from dataclasses import dataclass, field
from itertools import accumulate


@dataclass(eq=False)
class Word:
    """A value. It equals what its register or its home holds, rotated left by `rotation`."""

    mnemonic: str = ""  # empty for an input
    operands: list[tuple["Word", int]] = field(default_factory=list)  # each rotated left
    commutes: bool = False
    rotation: int | None = None
    home: str | None = None  # its address, if it comes from memory or has to end up there
    offset: str = ""  # of a load through a pointer

    def settle(self, wanted: int | None = None) -> bool:
        """Fix the rotation, as `wanted` if possible. A result takes that of its first operand."""
        if self.rotation is None:
            for _ in range(2 if self.commutes else 1):
                first, twist = self.operands[0]
                if first.settle(None if wanted is None else (wanted - twist) % 32):
                    self.rotation = self.rotation_of(0)
                    break
                if self.commutes:
                    self.operands.reverse()
        return self.rotation is not None and wanted in (None, self.rotation)

    def rotation_of(self, operand: int) -> int:
        word, twist = self.operands[operand]
        word.settle()
        assert word.rotation is not None
        return (word.rotation + twist) % 32

    def template(self) -> str:
        """The instruction, with {0} for its result and {1}, {2} for its operands."""
        self.settle()
        assert self.rotation is not None
        if self.mnemonic == "ldr":
            return f"ldr.w {{0}}, [{{1}}, #{self.offset}]"
        amount = (self.rotation - self.rotation_of(-1)) % 32
        if self.mnemonic == "ror":
            return f"ror.w {{0}}, {{1}}, #{amount}"
        return f"{self.mnemonic}.w {{0}}, {{1}}, {{2}}" + (f", ror #{amount}" if amount else "")


class Stay:
    """One stay of a word in a register, from the instruction that writes it to its last reader."""


@dataclass(eq=False)
class Step:
    template: str
    writes: Stay | None
    reads: list[Stay]
    address: str | None = None  # of a load or store that may be moved

    @property
    def is_load(self) -> bool:
        return self.template.startswith("ldr")

    @property
    def is_store(self) -> bool:
        return self.writes is None


class Block:
    """`inputs` arrive in the first registers, and `outputs` leave in them."""

    def __init__(
        self, words: list[Word], inputs: list[Word], outputs: list[Word], registers: list[str]
    ) -> None:
        self.registers = registers
        self.spills = 0
        self.entry = [Stay() for _ in inputs]
        self.steps: list[Step] = []
        self.exit = self._place_words(words, dict(zip(inputs, self.entry, strict=True)), outputs)

    def assembly(self) -> list[str]:
        self._gather_loads(len(self.registers) - 1)  # the spare register is for a waiting store
        self._pair_stores()
        self._gather_loads(len(self.registers))
        names = self._name_registers()
        return [
            step.template.format(*(names[stay] for stay in (step.writes, *step.reads) if stay))
            for step in self.steps
        ]

    def _place_words(
        self, words: list[Word], held: dict[Word, Stay], outputs: list[Word]
    ) -> list[Stay]:
        """Belady's rule: when the registers are full, drop the word that is needed last."""
        needs = [[operand for operand, _ in word.operands] for word in words] + [outputs]
        uses: dict[Word, list[int]] = {}
        for time, needed in reversed(list(enumerate(needs))):
            for word in needed:
                uses.setdefault(word, []).append(time)
        writers: dict[Word, Step] = {}
        homes = {word: word.home for word in uses if word.home}

        def admit(word: Word) -> Stay:
            if len(held) == len(self.registers):
                victim = max(held, key=lambda each: uses[each][-1])
                stay = held.pop(victim)
                if victim not in homes:
                    homes[victim] = f"sp, #SPILLS + {4 * self.spills}"
                    self.spills += 1
                    position = self.steps.index(writers[victim]) + 1 if victim in writers else 0
                    self.steps.insert(position, _store(stay, homes[victim]))
            held[word] = Stay()
            return held[word]

        def fetch(needed: list[Word]) -> list[Stay]:
            for word in needed:
                if word not in held:
                    stay = admit(word)
                    self.steps.append(Step(f"ldr.w {{0}}, [{homes[word]}]", stay, [], homes[word]))
            return [held[word] for word in needed]

        for word, needed in zip(words, needs, strict=False):
            reads = fetch(needed)
            for operand in needed:
                uses[operand].pop()
                if not uses[operand]:
                    del held[operand]
            writers[word] = Step(word.template(), admit(word), reads)
            self.steps.append(writers[word])
            if word.home:
                self.steps.append(_store(held[word], word.home))
            if word not in uses:
                del held[word]
        return fetch(outputs)

    def _lifetimes(self, steps: list[Step]) -> dict[Stay, tuple[int, int]]:
        born = dict.fromkeys(self.entry, -1)
        born |= {step.writes: time for time, step in enumerate(steps) if step.writes}
        last = {stay: time for time, step in enumerate(steps) for stay in step.reads}
        last |= dict.fromkeys(self.exit, len(steps))
        return {stay: (time, last[stay]) for stay, time in born.items()}

    def _try_move(self, moved: list[Step], after: Step, limit: int) -> bool:
        """Move, unless that reorders accesses to one address or needs over `limit` registers."""
        steps = [step for step in self.steps if step not in moved]
        target = steps.index(after) + 1
        steps[target:target] = moved
        first, last = sorted((self.steps.index(moved[0]), target))
        last += len(moved)
        addresses = {step.address for step in moved}
        if None in addresses or any(
            step.address in addresses for step in steps[first:last] if step not in moved
        ):
            return False
        change = [0] * (len(steps) + 2)
        for born, dies in self._lifetimes(steps).values():
            change[born + 1] += 1
            change[dies + 1] -= 1
        if max(list(accumulate(change))[first + 1 : last + 1]) > limit:
            return False
        self.steps = steps
        return True

    def _runs(self) -> list[list[Step]]:
        runs: list[list[Step]] = [[]]
        for step in self.steps:
            if step.is_load:
                runs[-1].append(step)
            elif runs[-1]:
                runs.append([])
        return [run for run in runs if run]

    def _is_paired(self, run: list[Step]) -> bool:
        return self.steps[self.steps.index(run[-1]) + 1].is_store

    def _gather_loads(self, limit: int) -> None:
        previous, *runs = self._runs()
        for run in runs:
            if not self._is_paired(run) and self._try_move(run, previous[-1], limit):
                previous += run
            else:
                previous = run

    def _pair_stores(self) -> None:
        for run in self._runs():
            before = self.steps[: self.steps.index(run[0])]
            waiting = [
                step
                for time, step in enumerate(before)
                if step.is_store and not (time and before[time - 1].is_load)
            ]
            for store in reversed(waiting):
                if self._is_paired(run) or self._try_move([store], run[-1], len(self.registers)):
                    break

    def _name_registers(self) -> dict[Stay, str]:
        """Each stay takes the free register that an output will claim soonest after it ends."""
        lifetimes = self._lifetimes(self.steps)
        names = dict(zip(self.entry, self.registers, strict=False))
        pinned = self.exit if self.entry else []
        names |= zip(pinned, self.registers, strict=False)
        claimed = dict.fromkeys(self.registers, len(self.steps))
        claimed |= {names[stay]: lifetimes[stay][0] for stay in pinned}
        busy_until = dict.fromkeys(self.registers, -1)
        for stay, (born, dies) in lifetimes.items():
            if stay not in names:
                free = [r for r in self.registers if busy_until[r] <= born and dies <= claimed[r]]
                if not free:
                    raise ValueError("no register is free: try another order of the words")
                names[stay] = min(free, key=claimed.__getitem__)
            if busy_until[names[stay]] > born:
                raise ValueError("an input outlives its register: try another order of the words")
            busy_until[names[stay]] = dies
        if self.entry:
            return names
        # Without inputs any naming works, and renaming puts the outputs in place.
        order = dict.fromkeys([*(names[stay] for stay in self.exit), *self.registers])
        renamed = dict(zip(order, self.registers, strict=True))
        return {stay: renamed[name] for stay, name in names.items()}


def _store(stay: Stay, address: str) -> Step:
    return Step(f"str.w {{0}}, [{address}]", None, [stay], address)
