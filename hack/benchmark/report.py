"""Reports results as progress lines, Markdown tables and plots."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape


def format_number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


@dataclass
class Row:
    unit: str
    target_ratio: float  # Required improvement factor over the stock server.
    values: dict[str, float] = field(default_factory=dict)

    def format_value(self, server_name: str) -> str:
        if server_name not in self.values:
            return ""
        return format_number(self.values[server_name]) + (
            self.unit if self.unit == "/s" else f" {self.unit}"
        )

    @property
    def ratio(self) -> float | None:
        eurekapeer_value, stock_value = self.values.get("eurekapeer"), self.values.get("stock")
        if not eurekapeer_value or not stock_value:
            return None
        return (
            eurekapeer_value / stock_value if self.unit == "/s" else stock_value / eurekapeer_value
        )

    def format_target(self) -> str:
        return (
            f"{self.target_ratio:g}{'' if self.ratio >= self.target_ratio else ', missed'}"
            if self.ratio
            else ""
        )


@dataclass
class Table:
    title: str
    rows: dict[str, Row] = field(default_factory=dict)

    def begin_measurement(
        self, workload: str, unit: str, server_name: str, target_ratio: float = 1
    ) -> Callable[[float], None]:
        """Prints the start of a measurement, and returns a callback that records its result."""
        row = self.rows.setdefault(workload, Row(unit, target_ratio))
        print(f"{self.title}: {server_name}: {workload}: ", end="", file=sys.stderr, flush=True)

        def record_result(value: float) -> None:
            row.values[server_name] = value
            print(row.format_value(server_name), file=sys.stderr)

        return record_result

    def render_markdown(self) -> str:
        """Renders the table as Markdown, omitting empty columns."""
        rows = self.rows.values()
        columns = {
            self.title: list(self.rows),
            "eurekapeer": [row.format_value("eurekapeer") for row in rows],
            "Stock": [row.format_value("stock") for row in rows],
            "Times better": [format_number(row.ratio) if row.ratio else "" for row in rows],
            "Target": [row.format_target() for row in rows],
            "nginx": [row.format_value("nginx") for row in rows],
        }
        nonempty_columns = [[header, *cells] for header, cells in columns.items() if any(cells)]
        header, *lines = (f"| {' | '.join(line)} |" for line in zip(*nonempty_columns, strict=True))
        return "\n".join([header, "|---|" + "--:|" * (len(nonempty_columns) - 1), *lines])

    def get_ratios(self) -> dict[str, float]:
        return {workload: row.ratio for workload, row in self.rows.items() if row.ratio}


def compute_bar_length(ratio: float, length_per_decade: int) -> int:
    """Returns the bar length for `ratio` on a logarithmic scale that starts at 0.5."""
    return max(round(math.log10(2 * ratio) * length_per_decade), 1)


def render_text_plot(table: Table) -> str:
    bars = (
        f"{workload:>45} {'█' * compute_bar_length(ratio, 12)} {format_number(ratio)}×"
        for workload, ratio in table.get_ratios().items()
    )
    return "\n".join(bars)


def render_svg_plot(table: Table) -> str:
    ratios = table.get_ratios()
    bars = "".join(
        f'<g transform="translate(310 {40 + 22 * row_index})">'
        f'<text x="-8" y="12" text-anchor="end">{escape(workload)}</text>'
        f'<rect width="{compute_bar_length(ratio, 110)}" height="16" fill="#2a78c2"/>'
        f'<text x="{compute_bar_length(ratio, 110) + 6}" y="12">'
        f"{format_number(ratio)}×</text></g>\n"
        for row_index, (workload, ratio) in enumerate(ratios.items())
    )
    height = 50 + 22 * len(ratios)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" '
        'font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>\n'
        f'<text x="12" y="22" font-weight="bold">{escape(table.title)}: times better than '
        f"the stock server (logarithmic; the line is level with it)</text>\n{bars}"
        f'<path d="M{310 + compute_bar_length(1, 110)} 34V{height - 8}" stroke="#e08a1e"/></svg>\n'
    )
