"""Tables of measurements, as Markdown."""

import statistics
from dataclasses import dataclass, field

from .engines import OURS, PEERS

SCALES = {"ms": 1e3, "µs": 1e6, "s": 1.0, "MB": 1e-6, "%": 100.0}


@dataclass
class Table:
    """Rows of figures by label, each with a ratio of two of them.

    The ratio is `baseline` over `subject`, so that more is better. With no baseline named, it is
    the least of the peers. With `inverse` it is the other way up, as sizes are usually given.
    """

    title: str
    unit: str = "ms"
    target: str = ""
    subject: str = OURS
    baseline: str | None = None
    inverse: bool = False
    rows: dict[str, dict[str, float]] = field(default_factory=dict)
    # Columns with another unit than the table's.
    units: dict[str, str] = field(default_factory=dict)

    def ratio(self, row: dict[str, float]) -> float | None:
        others = [row[label] for label in ([self.baseline] if self.baseline else PEERS) if label in row]
        if not others or not min(others) or not row.get(self.subject):
            return None
        return (min(others) / row[self.subject]) ** (-1 if self.inverse else 1)

    def ratios(self) -> dict[str, float]:
        return {name: ratio for name, row in self.rows.items() if (ratio := self.ratio(row)) is not None}

    def markdown(self) -> str:
        labels = list(dict.fromkeys(label for row in self.rows.values() for label in row))
        other = self.baseline or "best peer"
        heading = f"{self.subject} ÷ {other}" if self.inverse else f"{other} ÷ {self.subject}"
        lines = [["", *labels, heading]]
        for name, row in self.rows.items():
            lines.append([name, *(self._figure(label, row.get(label)) for label in labels), times(self.ratio(row))])
        if len(ratios := self.ratios()) > 1:
            lines.append(["geometric mean", *[""] * len(labels), times(statistics.geometric_mean(ratios.values()))])
        return f"### {self.title} ({self.unit})\n\n{grid(lines)}"

    def _figure(self, label: str, value: float | None) -> str:
        if value is None:
            return "-"
        value *= SCALES[self.units.get(label, self.unit)]
        return f"{value:.{0 if value >= 100 or label in self.units else 1 if value >= 10 else 2}f}" + self.units.get(
            label, ""
        )


def times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x"


def grid(lines: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def row(cells: list[str]) -> str:
        return "| " + " | ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]) + " |\n"

    return "".join(map(row, [lines[0], rule, *lines[1:]]))


def summary(tables: list[Table]) -> str:
    lines = [["work", "target", "geometric mean", "worst"]]
    for table in tables:
        if ratios := table.ratios():
            worst = (max if table.inverse else min)(ratios, key=ratios.__getitem__)
            mean = statistics.geometric_mean(ratios.values())
            lines.append([table.title, table.target, times(mean), f"{times(ratios[worst])} ({worst})"])
    return f"### Summary\n\n{grid(lines)}"
