"""Each protected NTT's cycles against what the hiding and attack gates measure of it."""

from ci.tables.ledger import NOT_MEASURED, Ledger, Row, Sections, number
from ci.tables.ntt_page import EVERY_VARIANT, TRANSFORMS

from leakline.gates.results import AttackResult, CyclesResult, Estimate, GateResult, HidingResult
from leakline.report.wording import ratio

PAGE = "ntt-choice.md"


def sections(ledger: Ledger) -> Sections:
    tables: Sections = {
        transform: [_variant(ledger, transform, variant) for variant in ("plain", *EVERY_VARIANT)]
        for transform in TRANSFORMS
    }
    rates = [_single_trace(ledger, variant) for variant in ("layered", "plain", *EVERY_VARIANT)]
    return tables | {"single-trace": _filled(rates)}


def tally(ledger: Ledger, name: str, result: GateResult) -> None:
    if result.verdict == "pass":
        ledger.met.add(name)
    else:
        ledger.missed[name] = result.message or "failed"


def _variant(ledger: Ledger, transform: str, variant: str) -> Row:
    name = f"{transform}-{variant}"
    cycles = ledger.result(name, CyclesResult)
    row = dict.fromkeys(["Model", "Traces", "Integrated", "Peak", "Gate", "Choice"], "")
    if variant != "plain":
        hiding = ledger.result(name, HidingResult)
        row |= _protection(hiding) if hiding else {"Integrated": NOT_MEASURED}
        if hiding:
            tally(ledger, name, hiding)
    return {
        "Variant": variant,
        "Cycles": number(cycles.cycles) if cycles else NOT_MEASURED,
        "Words": number(cycles.random_words if cycles else None),
        **row,
    }


def _protection(result: HidingResult) -> Row:
    (value,) = result.values
    before, after = value.baseline_snr, value.snr
    if before is None or after is None:
        return {"Integrated": NOT_MEASURED}
    worst = result.choices[0] if result.choices else None
    return {
        "Model": result.model or "",
        "Traces": number(result.traces),
        "Integrated": _factor(before.integrated, after.integrated),
        "Peak": _factor(before.peak, after.peak),
        "Gate": f"{result.measure} ≥ {value.required:g}",
        "Choice": f"{worst.revealed_bits:.1f} of {worst.bits:.1f}" if worst else "",
    }


def _factor(before: Estimate, after: Estimate) -> str:
    """Only its lower bound, where what is left cannot be told from a half of it."""
    if 2 * after.low > after.value > 0:
        return ratio(float(f"{before.value / after.value:.2g}"))
    return f"≥ {ratio(float(f'{before.low / after.high:.2g}'))}"


def _single_trace(ledger: Ledger, variant: str) -> Row:
    name = f"single-trace-mlkem-ntt-{variant}"
    result = ledger.result(name, AttackResult)
    if result is None:
        return {"Variant": f"{variant} ({NOT_MEASURED})"}
    tally(ledger, name, result)
    return {"Variant": variant} | {
        f"Noise {rate.noise:g}": f"{rate.recovered}/{rate.trials} ({rate.coefficients:.0%})"
        for rate in result.rates
    }


def _filled(rows: list[Row]) -> list[Row]:
    headings = {heading: "" for row in rows for heading in row}
    return [headings | row for row in rows]
