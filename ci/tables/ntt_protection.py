"""Writes the tables of docs/ntt-protection.md from reports, and holds each row against its target.

Exit status: 0 if every target is met, 1 if one is missed, 2 if a row has no measurement. The page
is written in all three cases, and says the same.
"""

import argparse
import re
import sys
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from leakline.errors import LeaklineError
from leakline.report.document import ScenarioReport, read_report

HERE = Path(__file__).resolve().parent
PAGE = HERE.parents[1] / "docs" / "ntt-protection.md"

MASKED = ("coarse-masked", "generic2-masked", "generic4-masked", "fine-masked")
SHUFFLED = ("full-shuffled", "group-shuffled", "fine-shuffled", "bitwise-shuffled")
EVERY_VARIANT = (*MASKED[:3], "random-masked", MASKED[3], *SHUFFLED)
TRANSFORMS = ("mlkem-ntt", "mlkem-intt", "mldsa-ntt", "mldsa-intt")
NOT_MEASURED = "not measured"

Row = dict[str, str]  # cells by heading


@dataclass(frozen=True)
class Published:
    cycles: int
    generator_cycles: int | None = None
    target: int | None = None
    target_cycles_per_word: int = 0


@dataclass(frozen=True)
class Measured:
    cycles: int
    words: int
    stack_bytes: int | None

    def best_case(self, cycles_per_word: int) -> int:
        """The generator refills while the core computes."""
        return max(self.cycles, cycles_per_word * self.words)


def measurement(scenario: ScenarioReport) -> Measured | None:
    """None too for code that gave a wrong result: its speed means nothing."""
    cycles, correctness = scenario.gates.cycles, scenario.gates.correctness
    if correctness is not None and correctness.verdict != "pass":
        return None
    if cycles is None or cycles.verdict not in ("pass", "fail"):
        return None
    if cycles.cycles is None or cycles.random_words is None:
        return None
    return Measured(cycles.cycles, cycles.random_words, cycles.stack_bytes)


class Tables:
    """Notes what is missing and what is missed as it draws them."""

    def __init__(self, scenarios: Iterable[ScenarioReport]) -> None:
        self._data = tomllib.loads((HERE / "ntt_published.toml").read_text())
        self._measured = {scenario.name: measurement(scenario) for scenario in scenarios}
        self.missing: set[str] = set()
        self.missed: dict[str, str] = {}
        self.met: set[str] = set()

    def by_name(self) -> dict[str, list[Row]]:
        kem = [f"mlkem768-{step}" for step in ("keygen", "encaps", "decaps")]
        return {
            "masked": self._variants(TRANSFORMS, MASKED),
            "shuffled": self._variants(TRANSFORMS, SHUFFLED),
            "mlkem": self._variants(kem, EVERY_VARIANT),
            "mldsa": self._variants(["mldsa65-keygen", "mldsa65-sign"], EVERY_VARIANT),
            "stack": [self._stack(name, size) for name, size in self._data["stack"].items()],
            "fastest": [
                self._fastest(name, source, Published(**figures))
                for source, rows in self._data["fastest"].items()
                for name, figures in rows.items()
            ],
        }

    def _ours(self, name: str) -> Measured | None:
        if self._measured.get(name) is None:
            self.missing.add(name)
        return self._measured.get(name)

    def _variants(self, routines: Sequence[str], variants: Sequence[str]) -> list[Row]:
        return [self._variant(each, kind) for each in routines for kind in ("plain", *variants)]

    def _variant(self, routine: str, variant: str) -> Row:
        name, per_word = f"{routine}-{variant}", self._data["cycles_per_word"]
        paper, ours = Published(**self._data["paper"][name]), self._ours(name)
        plain = self._measured.get(f"{routine}-plain")
        return {
            "Scenario": f"`{name}`",
            "Paper": number(paper.cycles),
            "Its TRNG": number(paper.generator_cycles),
            "Ours": number(ours.cycles) if ours else NOT_MEASURED,
            "Over plain": f"{ours.cycles / plain.cycles - 1:+.0%}"
            if ours and plain and variant != "plain"
            else "",
            "Words": number(ours and ours.words),
            "Our TRNG": number(per_word * ours.words) if ours and paper.generator_cycles else "",
            "Best case": number(ours and ours.best_case(per_word)),
            "Sum": number(ours and ours.cycles + per_word * ours.words),
            **self._against_target(name, paper, ours),
        }

    def _fastest(self, name: str, source: str, published: Published) -> Row:
        ours = self._ours(name)
        return {
            "Scenario": f"`{name}`",
            "Source": source,
            "Published": number(published.cycles),
            "Ours": number(ours.cycles) if ours else NOT_MEASURED,
            "Ratio": f"{ours.cycles / published.cycles:.2f}" if ours else "",
            **self._against_target(name, published, ours),
        }

    def _stack(self, name: str, published: int) -> Row:
        ours = self._ours(name)
        if ours and ours.stack_bytes is None:
            self.missing.add(name)
        protected = [self._measured.get(name.replace("plain", kind)) for kind in EVERY_VARIANT]
        sizes = [each.stack_bytes for each in protected if each and each.stack_bytes]
        return {
            "Scenario": f"`{name}`",
            "Paper": number(published),
            "Ours": number(ours and ours.stack_bytes) or NOT_MEASURED,
            "Ours, largest variant": number(max(sizes)) if len(sizes) == len(protected) else "",
        }

    def _against_target(self, name: str, published: Published, ours: Measured | None) -> Row:
        if published.target is None or ours is None:
            return {"Target": number(published.target), "Met": ""}
        cost = ours.best_case(published.target_cycles_per_word)
        if cost <= published.target:
            self.met.add(name)
        else:
            self.missed[name] = f"{cost:,} cycles, target {published.target:,}"
        return {"Target": number(published.target), "Met": "yes" if name in self.met else "**no**"}


def number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


def markdown(rows: list[Row]) -> str:
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    rule = ["---" if heading in ("Scenario", "Source", "Met") else "---:" for heading in headings]
    lines = [headings, rule, *([row[heading] for heading in headings] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def fill_in(page: Path, parts: dict[str, str]) -> None:
    text = page.read_text()
    for name, part in parts.items():
        place = re.search(rf"<!-- generated: {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if place is None:
            raise LeaklineError(f"has no <!-- generated: {name} --> section", file=str(page))
        text = f"{text[: place.start(1)]}{part}\n{text[place.end(1) :]}"
    page.write_text(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, help="report.json files; later ones win")
    parser.add_argument("--page", type=Path, default=PAGE)
    arguments = parser.parse_args()
    try:
        tables = Tables(each for path in arguments.reports for each in read_report(path).scenarios)
        parts = {name: markdown(rows) for name, rows in tables.by_name().items()}
        summary = f"Targets met: {len(tables.met)}. Missed: {len(tables.missed)}."
        if tables.missing:
            summary += f" Scenarios not measured: {len(tables.missing)}."
        fill_in(arguments.page, parts | {"summary": summary})
    except (LeaklineError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    for name, shortfall in tables.missed.items():
        print(f"missed: {name}: {shortfall}")
    for name in sorted(tables.missing):
        print(f"{NOT_MEASURED}: {name}")
    print(summary)
    return 2 if tables.missing else 1 if tables.missed else 0


if __name__ == "__main__":
    sys.exit(main())
