"""The geometry of the plots in report.html. The templates turn it into SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from leakline.gates.results import LeakageTest, Span
from leakline.report.wording import t_value
from leakline.stats.welch import CERTAIN

HEIGHT = 150
TRACE_WIDTH = 720
GROWTH_WIDTH = 220
LINEAR_THRESHOLDS = 3  # a plot that reaches higher is logarithmic beyond its threshold
LETTER_WIDTH = 6.7
MOST_DOTS = 16
COLOURS = 8  # for the longest functions; the others share one more

Point = tuple[int, float]
Tick = tuple[float, str]


@dataclass(frozen=True)
class Band:
    function: str
    x: float
    width: float
    label: str
    colour: int


@dataclass(frozen=True)
class Plot:
    width: int
    line: str  # SVG path data, as is `alarms`
    thresholds: list[float]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    logarithmic: bool
    alarms: str = ""
    dots: str = ""
    stroke: float = 1.0
    bands: list[Band] = field(default_factory=list)
    height: int = HEIGHT

    @property
    def legend(self) -> list[tuple[int, str]]:
        """Empty if every function's name fits on its own band."""
        named = {band.function for band in self.bands if band.label == band.function}
        if all(band.function in named for band in self.bands):
            return []
        entries = {b.colour: b.function if b.colour < COLOURS else "others" for b in self.bands}
        return sorted(entries.items())


def thinned(points: Sequence[Point], limit: int) -> list[Point]:
    """At most `limit` points, among them the highest and lowest of every stretch."""
    if len(points) <= limit:
        return list(points)
    first, last = min(points)[0], max(points)[0]
    stretches: dict[int, list[Point]] = {}
    for point in points:
        stretch = (point[0] - first) * (limit // 2) // (last - first + 1)
        stretches.setdefault(stretch, []).append(point)
    peaks = {
        extreme(stretch, key=lambda point: point[1])
        for stretch in stretches.values()
        for extreme in (min, max)
    }
    return sorted(peaks)


def trace_plot(test: LeakageTest, limit: int) -> Plot | None:
    if not test.t_trace or test.threshold <= 0:
        return None
    points = thinned(test.t_trace, limit)
    length = max([max(points)[0], *(span.last for span in test.functions), 0]) + 1
    rise, levels, logarithmic = _t_axis(max(abs(t) for _, t in points), test.threshold)

    def x(position: float) -> float:
        return round(position / length * TRACE_WIDTH, 1)

    def y(t: float) -> int:
        return round(HEIGHT / 2 * (1 - math.copysign(rise(abs(t)), t)))

    def stems(over: bool) -> str:
        return "".join(
            f"M{x(position + 0.5):g} {HEIGHT // 2}V{y(t)}"
            for position, t in points
            if (abs(t) > test.threshold) == over
        )

    signed = [0.0, *levels, *(-level for level in levels)]
    return Plot(
        width=TRACE_WIDTH,
        line=stems(over=False),
        alarms=stems(over=True),
        stroke=round(min(8, max(1, 0.6 * TRACE_WIDTH / length)), 1),
        thresholds=[y(test.threshold), y(-test.threshold)],
        x_ticks=[(x(at + 0.5), short(at)) for at in range(0, length, _step(length / 8))],
        y_ticks=[(y(t), _t_label(t)) for t in signed],
        logarithmic=logarithmic,
        bands=_bands(test.functions, x, max(2.0, 2 * TRACE_WIDTH / limit)),
    )


def growth_plot(test: LeakageTest) -> Plot | None:
    if not test.growth or test.threshold <= 0:
        return None
    points = thinned(sorted(test.growth), 60)
    most = max(points[-1][0], 1)
    rise, levels, logarithmic = _t_axis(max(abs(t) for _, t in points), test.threshold)

    def y(t: float) -> int:
        return round(HEIGHT * (1 - rise(abs(t))))

    corners = [f"{round(traces / most * GROWTH_WIDTH)} {y(t)}" for traces, t in points]
    return Plot(
        width=GROWTH_WIDTH,
        line=f"M{'L'.join(corners)}",
        dots="".join(f"M{corner}h0" for corner in corners[-MOST_DOTS:]),
        thresholds=[y(test.threshold)],
        x_ticks=[(share * GROWTH_WIDTH, short(share * most)) for share in (0, 0.5, 1)],
        y_ticks=[(y(t), _t_label(t)) for t in (0, *levels)],
        logarithmic=logarithmic,
    )


def short(number: float) -> str:
    if abs(number) >= 1e9:
        return f"{number:.0e}".replace("e+0", "e").replace("e+", "e")
    for unit, size in (("M", 1e6), ("k", 1e3)):
        if abs(number) >= size:
            return f"{number / size:.3g}{unit}"
    return f"{number:.0f}" if abs(number) >= 10 else f"{number:.2g}"


def _t_label(t: float) -> str:
    return t_value(t) if abs(t) >= CERTAIN else short(t)


def _t_axis(peak: float, threshold: float) -> tuple[Callable[[float], float], list[float], bool]:
    """How far up, from 0 to 1, a magnitude stands; the magnitudes to label; and its kind."""
    if peak <= LINEAR_THRESHOLDS * threshold:
        top = max(1.05 * peak, 1.25 * threshold)
        return lambda t: t / top, [threshold, *([peak] if peak > 1.3 * threshold else [])], False

    def rise(t: float) -> float:
        if t <= threshold:
            return 0.4 * t / threshold
        return 0.4 + 0.55 * math.log(t / threshold) / math.log(peak / threshold)

    return rise, [threshold, peak], True


def _step(least: float) -> int:
    power: int = 10 ** max(0, math.floor(math.log10(least)))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def _bands(spans: Sequence[Span], x: Callable[[float], float], narrowest: float) -> list[Band]:
    """Spans too narrow to see give way to the function that fills most of their stretch."""
    shares: dict[int, dict[str, float]] = {}
    pieces: list[tuple[float, float, str]] = []
    for span in spans:
        left, right = x(span.first), x(span.last + 1)
        if right - left >= narrowest:
            pieces.append((left, right, span.function))
        else:
            share = shares.setdefault(int(left / narrowest), {})
            share[span.function] = share.get(span.function, 0) + span.last - span.first + 1
    for stretch, share in shares.items():
        right = min((stretch + 1) * narrowest, TRACE_WIDTH)
        pieces.append((stretch * narrowest, right, max(share, key=share.__getitem__)))

    joined: list[tuple[float, float, str]] = []
    for left, right, function in sorted(pieces):
        if joined and joined[-1][2] == function and left <= joined[-1][1] + narrowest:
            start, end, _ = joined.pop()
            left, right = start, max(right, end)
        joined.append((left, right, function))
    widths: dict[str, float] = {}
    for left, right, name in joined:
        widths[name] = widths.get(name, 0) + right - left
    widest = sorted(widths, key=widths.__getitem__, reverse=True)[:COLOURS]
    colours = {name: colour for colour, name in enumerate(widest)}
    return [
        Band(
            function=name,
            x=round(left, 1),
            width=round(right - left, 1),
            label=_label(name, right - left),
            colour=colours.get(name, COLOURS),
        )
        for left, right, name in joined
    ]


def _label(function: str, width: float) -> str:
    room = int((width - 6) / LETTER_WIDTH)
    return function if len(function) <= room else function[: room - 1] + "…" if room > 5 else ""
