"""Results as a Markdown table and a chart, and their place in the docs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from .harness import GRAPH, OURS, Row

DOCS = Path(__file__).parents[1] / "docs"
_SHORT_SECONDS = 20e-6
_UNLIKE_PEERS = ("models", "beam")  # suites whose peers or cases differ so much in kind that a mean would mislead
_WORST = 15


@dataclass
class Results:
    suite: str
    is_cpu: bool
    hardware: str
    copy_rate: float
    rows: list[Row]
    seed: int | None = None  # of cases that were drawn; their table shows only the worst

    @property
    def key(self) -> str:
        return f"{self.suite}-{'cpu' if self.is_cpu else 'gpu'}"

    @property
    def by_bandwidth(self) -> bool:
        """A CPU's caches hold part of these tensors, so there only the peers are a yardstick."""
        return not self.is_cpu and all(row.bytes_moved and not row.flops for row in self.rows)

    def share(self, row: Row) -> float:
        return row.bytes_moved / row.seconds[OURS] / self.copy_rate


def table(results: Results) -> str:
    rows = results.rows if results.seed is None else sorted(results.rows, key=lambda row: row.speedup or 1)[:_WORST]
    names = list({name: None for row in rows for name in row.seconds})
    columns = {"case": lambda row: row.name}
    if any(row.implementation for row in rows):
        columns["implementation"] = lambda row: row.implementation
    has_many_peers = results.seed is not None and len(names) > 3  # of which each row has only one or two
    for name in [OURS] if has_many_peers else names:
        columns[f"{name} µs"] = lambda row, name=name: _microseconds(row.seconds.get(name))
    if has_many_peers:
        columns["best peer µs"] = lambda row: _microseconds(row.seconds.get(row.best_peer))
    if any(row.flops for row in rows):
        columns["TFLOP/s"] = lambda row: f"{float(f'{row.flops / row.seconds[OURS] / 1e12:.3g}'):g}"
    if results.by_bandwidth:
        columns["of copy rate"] = lambda row: f"{results.share(row):.0%}"
    if any(row.speedup for row in rows):
        columns["vs best peer"] = lambda row: f"{row.speedup:.2f}x" if row.speedup else ""
    lines = [list(columns), ["---"] * len(columns), *([cell(row) for cell in columns.values()] for row in rows)]
    seed = "" if results.seed is None else f" --seed {results.seed}"
    command = f"`python -m benchmarks run {results.suite}{seed}`"
    heading = f"{command} on {results.hardware}; copy rate {results.copy_rate / 1e9:.0f} GB/s."
    return "\n".join([heading, *_summaries(results), "", *(f"| {' | '.join(line)} |" for line in lines)])


def _summaries(results: Results) -> Iterator[str]:
    def summary(title: str, ratios: list[float], style: str) -> str:
        mean, lowest = (style.format(value) for value in (geometric_mean(ratios), min(ratios)))
        return f"{title}, {len(ratios)} cases: geometric mean {mean}, lowest {lowest}."

    if len(results.rows) < 3 or results.suite in _UNLIKE_PEERS:
        return
    if results.by_bandwidth:
        yield summary("Share of the copy rate", [results.share(row) for row in results.rows], "{:.0%}")
    rows = [row for row in results.rows if row.speedup]
    # No OpenCL call gets near what a captured CUDA graph takes for a tiny kernel, so those cases stand apart.
    short = [row for row in rows if row.best_peer.endswith(GRAPH) and row.seconds[row.best_peer] < _SHORT_SECONDS]
    if long := [row.speedup for row in rows if row not in short]:
        where = f" where it takes {_SHORT_SECONDS * 1e6:g} µs or more" if short else ""
        yield summary(f"Against the best peer{where}", long, "{:.2f}x")
    if short:
        ratios = [row.seconds[row.best_peer.removesuffix(GRAPH)] / row.seconds[OURS] for row in short]
        yield summary("Elsewhere, against its eager call", ratios, "{:.2f}x")


def publish(results: Results) -> None:
    """Replace what stands between the marks <!-- KEY --> and <!-- /KEY --> in the docs."""
    marks = re.compile(rf"(<!-- {results.key} -->\n).*?(<!-- /{results.key} -->)", re.DOTALL)
    pages = [page for page in DOCS.glob("*.md") if marks.search(page.read_text())]
    if not pages:
        raise SystemExit(f"no page in {DOCS} has the marks for {results.key}")
    block = f"{table(results)}\n"
    if (
        results.seed is None
        and len(results.rows) >= 10
        and (results.by_bandwidth or any(row.speedup for row in results.rows))
    ):
        chart(results, DOCS / "charts" / f"{results.key}.svg")
        block += f"\n![The table above as bars](charts/{results.key}.svg)\n"
    pages[0].write_text(marks.sub(lambda match: match[1] + block + match[2], pages[0].read_text()))


def chart(results: Results, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    by_bandwidth = results.by_bandwidth
    bars = {row.name: results.share(row) if by_bandwidth else row.speedup for row in results.rows}
    bars = dict(sorted(((name, value) for name, value in bars.items() if value), key=lambda bar: bar[1]))
    figure = Figure(figsize=(10, 1 + 0.19 * len(bars)), layout="constrained")
    axes = figure.subplots()
    axes.barh(list(bars), list(bars.values()), color="#3b75af")
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xlabel="share of the copy rate" if by_bandwidth else "speed over the best peer", ylim=(-1, len(bars)))
    axes.set_xscale("linear" if max(bars.values()) < 8 else "log")
    axes.tick_params(labelsize=7)
    path.parent.mkdir(exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ocl_dnn"}):
        figure.savefig(path, metadata={"Date": None})


def _microseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1e6:.{1 if seconds < 1e-4 else 0}f}"
