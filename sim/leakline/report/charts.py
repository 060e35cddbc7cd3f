"""The geometry of the hiding and attack plots in report.html. The templates turn it into SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from leakline.gates.results import Disclosure, HiddenValue, Snr, SuccessRate
from leakline.report.plots import HEIGHT, MOST_DOTS, Tick, short, thinned

WIDTH = 300
WIDE = 480
_MOST_TICKS = 6
_LEAST = 1e-12

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Series:
    label: str
    style: str  # a class of report.css
    path: str
    dots: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    width: int
    series: list[Series]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    height: int = HEIGHT


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    logarithmic: bool = False

    def share(self, value: float) -> float:
        """How far along it stands, from 0 to 1."""
        low, high, at = (self._scaled(each) for each in (self.low, self.high, value))
        return min(max((at - low) / (high - low), 0), 1) if high > low else 0.5

    def marks(self) -> list[float]:
        low, high = self._scaled(self.low), self._scaled(self.high)
        if high - low < _LEAST:
            return [self.low]
        if self.logarithmic:
            powers = range(math.ceil(low - 1e-9), math.floor(high + 1e-9) + 1)
            marks = [10.0**power for power in powers[:: 1 + len(powers) // _MOST_TICKS]]
            return marks if len(marks) > 1 else [self.low, self.high]
        unit = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
        step = next(n * unit for n in (1, 2, 5, 10, 20) if (high - low) / (n * unit) < _MOST_TICKS)
        return [n * step for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]

    def _scaled(self, value: float) -> float:
        return math.log10(max(value, _LEAST)) if self.logarithmic else value


@dataclass(frozen=True)
class _Frame:
    x: _Axis
    y: _Axis
    width: int = WIDTH

    def line(self, label: str, style: str, points: Points) -> Series:
        corners = [f"{self._x(x):g} {self._y(y):g}" for x, y in points]
        dots = "".join(f"M{corner}h0" for corner in corners) if len(points) <= MOST_DOTS else ""
        return Series(label, style, f"M{'L'.join(corners)}" if corners else "", dots)

    def stems(self, points: Points) -> Series:
        path = "".join(f"M{self._x(x):g} {self._y(0):g}V{self._y(y):g}" for x, y in points)
        return Series("", "stems" if len(points) > self.width / 8 else "stems few", path)

    def level(self, label: str, y: float) -> Series:
        return Series(label, "threshold", f"M0 {self._y(y):g}h{self.width}")

    def chart(self, title: str, x_label: str, *series: Series) -> Chart:
        x_ticks = [(self._x(mark), short(mark)) for mark in self.x.marks()]
        y_ticks = [(self._y(mark), short(mark)) for mark in self.y.marks()]
        drawn = [each for each in series if each.path]
        return Chart(title, x_label, self.width, drawn, x_ticks, y_ticks)

    def _x(self, value: float) -> float:
        return round(self.x.share(value) * self.width, 1)

    def _y(self, value: float) -> float:
        return round((1 - self.y.share(value)) * HEIGHT, 1)


def hiding_charts(value: HiddenValue, limit: int) -> list[Chart]:
    """The baseline beside the scenario, on one scale."""
    if value.snr and value.baseline_snr:
        both = {"SNR of the baseline": value.baseline_snr, "SNR of this scenario": value.snr}
        lowest = min(snr.chance for snr in both.values()) / 10
        scale = _Axis(lowest, 1.5 * max(10 * lowest, *(s.peak.value for s in both.values())), True)
        return [_snr_chart(title, snr, scale, limit) for title, snr in both.items()]
    if value.disclosure and value.baseline_disclosure:
        attacks = {"baseline": value.baseline_disclosure, "this scenario": value.disclosure}
        charts = [_growth_chart(f"|t|, {name}", attack) for name, attack in attacks.items()]
        return [chart for chart in (_rank_chart(attacks), *charts) if chart]
    return []


def attack_charts(attack: Disclosure, method: str | None, limit: int) -> list[Chart]:
    reach = 1.1 * max([abs(y) for _, y in attack.curve] + [_LEAST])
    frame = _Frame(_Axis(-0.5, attack.samples - 0.5), _Axis(-reach, reach))
    title = "Difference of means" if method == "dpa" else "Correlation"
    curve = frame.chart(title, "sample", frame.stems(thinned(attack.curve, limit)))
    others = [_growth_chart("Largest |t|", attack), _rank_chart({"": attack})]
    return [curve, *filter(None, others)]


def success_chart(rates: Sequence[SuccessRate]) -> Chart:
    frame = _Frame(_Axis(0, max(rate.noise for rate in rates)), _Axis(0, 100), WIDE)
    whole = [(rate.noise, 100 * rate.recovered / max(rate.trials, 1)) for rate in rates]
    parts = [(rate.noise, 100 * rate.coefficients) for rate in rates]
    return frame.chart(
        "Success from one trace, in percent",
        "standard deviation of the noise",
        frame.line("coefficients", "other", parts),
        frame.line("whole secrets", "line", whole),
    )


def _snr_chart(title: str, snr: Snr, scale: _Axis, limit: int) -> Chart:
    frame = _Frame(_Axis(-0.5, snr.samples - 0.5), scale, WIDE)
    stems = frame.stems(thinned(snr.curve, limit))
    return frame.chart(title, "sample", stems, frame.level("chance stays below", snr.chance))


def _growth_chart(title: str, attack: Disclosure) -> Chart | None:
    if not attack.growth:
        return None
    top = 1.1 * max(attack.threshold, *(t for _, t in attack.growth + attack.rivals))
    frame = _Frame(_traces_axis(attack.growth), _Axis(0, top))
    return frame.chart(
        title,
        "traces",
        frame.level("final threshold", attack.threshold),
        frame.line("best wrong guess", "other", attack.rivals),
        frame.line("right guess" if attack.rivals else "", "line", attack.growth),
    )


def _rank_chart(attacks: dict[str, Disclosure]) -> Chart | None:
    *earlier, (label, attack) = attacks.items()
    if not attack.ranks:
        return None
    frame = _Frame(_traces_axis(attack.ranks), _Axis(0.8, attack.guesses, True))
    lines = [frame.line(name, "other", each.ranks) for name, each in earlier]
    return frame.chart("Key rank", "traces", *lines, frame.line(label, "line", attack.ranks))


def _traces_axis(points: Points) -> _Axis:
    return _Axis(min(points)[0], max(points)[0], True)
