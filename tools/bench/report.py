"""A suite's results as Markdown tables, for the terminal and for docs/performance.md."""

import re
from pathlib import Path
from typing import Any

Suite = dict[str, Any]  # caption, machine, rounds, races
Result = dict[str, Any]  # of a race: title, tenfold_of, ratios, rows
Row = dict[str, Any]  # of a contender: ms, error, mib, note

SUMMARISED = ("default", "published", "texts", "laptop")


def figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def error_text(error: float) -> str:
    return f"{error:.1e}".replace("e-0", "e-")


def cell(row: Row, measure: str = "ms") -> str:
    if measure == "mib":
        return f"{figure(row['mib'])} MiB"
    return f"{figure(row['ms'])} ms" + ("" if row["error"] is None else f" ({error_text(row['error'])})")


def label(name: str, row: Row) -> str:
    return f"{name} ({row['note']})" if row["note"] else name


def markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def best_peer(race: Result, ratio: dict[str, Any]) -> str:
    return str(
        min(ratio["peers"], key=lambda name: race["rows"][name][ratio["measure"]], default="the weights")
    )


def ratio_cells(race: Result, ratio: dict[str, Any]) -> list[str]:
    rows, measure, peer = race["rows"], ratio["measure"], best_peer(race, ratio)
    ours, theirs = rows[ratio["ours"]], rows.get(peer, {measure: ratio["weights"], "note": ""})
    sides = [ratio["ours"], cell(ours, measure), label(peer, theirs), cell(theirs, measure)]
    return [*sides, f"{theirs[measure] / ours[measure]:.2f}×"]


def growth_cell(race: Result, name: str, races: dict[str, Result]) -> str:
    if not race["tenfold_of"]:
        return ""
    growth = race["rows"][name]["ms"] / races[race["tenfold_of"]]["rows"][name]["ms"]
    return f"{growth:.1f}×"


def ratio_table(races: dict[str, Result]) -> str:
    rows = [["Work", "Ours", "", "Against", "", "Ratio", "Growth"]]
    for title, race in races.items():
        for index, ratio in enumerate(race["ratios"]):
            rows.append(
                ["" if index else title, *ratio_cells(race, ratio), growth_cell(race, ratio["ours"], races)]
            )
    grows = any(race["tenfold_of"] for race in races.values())
    return markdown(rows if grows else [row[:-1] for row in rows])


def others_table(races: dict[str, Result]) -> str:
    """The contenders that the ratio table does not show."""
    rows = [["Work", "Also timed", ""]]
    for title, race in races.items():
        named = {name for ratio in race["ratios"] for name in (ratio["ours"], best_peer(race, ratio))}
        others = [(name, row) for name, row in race["rows"].items() if name not in named]
        rows += [
            ["" if index else title, label(name, row), cell(row)] for index, (name, row) in enumerate(others)
        ]
    return markdown(rows) if len(rows) > 1 else ""


def tables(suite: Suite) -> str:
    races = {race["title"]: race for race in suite["races"]}
    return "\n\n".join(filter(None, [f"{suite['caption']}.", ratio_table(races), others_table(races)]))


def summary_cell(race: Result, precision: str) -> str:
    """Our time, and its lead over the fastest peer of its class."""
    ours = f"libmmt {precision}"
    peers = [name for ratio in race["ratios"] if ratio["ours"] == ours for name in ratio["peers"]]
    peer = min(peers, key=lambda name: race["rows"][name]["ms"])
    time = race["rows"][ours]["ms"]
    return f"{figure(time)} ms, {race['rows'][peer]['ms'] / time:.2f}× {peer.split()[0]}"


def rewrite(page: Path, suites: dict[str, Suite]) -> None:
    """Replaces what lies between `<!-- results -->` and `<!-- /results -->`."""
    precisions = ("f32", "i16", "i8")
    rows = [["Work", *(f"`{precision}`" for precision in precisions)]]
    for race in (race for name in SUMMARISED for race in suites[name]["races"]):
        rows.append([race["title"], *(summary_cell(race, precision) for precision in precisions)])
    machines = " ".join(sorted({f"Measured on: {suites[name]['machine']}." for name in SUMMARISED}))
    before, _, after = re.split("<!-- /?results -->", page.read_text())
    page.write_text(f"{before}<!-- results -->\n{markdown(rows)}\n\n{machines}\n<!-- /results -->{after}")
