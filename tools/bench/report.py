"""A suite's results as Markdown tables, for the terminal and for docs/performance.md."""

import re
from pathlib import Path
from typing import Any

Suite = dict[str, Any]  # caption, machine, rounds, races
Result = dict[str, Any]  # of a race: title, tenfold_of, goals, rows
Row = dict[str, Any]  # of a contender: ms, error, mib, note

GROWTH_ALLOWED = 12  # for ten times the work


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


def best_peer(race: Result, goal: dict[str, Any]) -> str:
    return str(min(goal["peers"], key=lambda name: race["rows"][name][goal["measure"]], default="the bound"))


def goal_cells(race: Result, goal: dict[str, Any]) -> list[str]:
    rows, measure, peer = race["rows"], goal["measure"], best_peer(race, goal)
    ours, theirs = rows[goal["ours"]], rows.get(peer, {measure: goal["bound"], "note": ""})
    ratio = theirs[measure] / ours[measure]
    verdict = f"{ratio:.2f}×" if ratio >= goal["target"] else f"**{ratio:.2f}× missed**"
    sides = [goal["ours"], cell(ours, measure), label(peer, theirs), cell(theirs, measure)]
    return [*sides, verdict, f"{goal['target']:.3g}×"]


def growth_cell(race: Result, name: str, races: dict[str, Result]) -> str:
    if not race["tenfold_of"]:
        return ""
    growth = race["rows"][name]["ms"] / races[race["tenfold_of"]]["rows"][name]["ms"]
    return f"{growth:.1f}×" if growth <= GROWTH_ALLOWED else f"**{growth:.1f}×**"


def goal_table(races: dict[str, Result]) -> str:
    rows = [["Work", "Ours", "", "Against", "", "Ratio", "Target", "Growth"]]
    for title, race in races.items():
        for index, goal in enumerate(race["goals"]):
            rows.append(
                ["" if index else title, *goal_cells(race, goal), growth_cell(race, goal["ours"], races)]
            )
    grows = any(race["tenfold_of"] for race in races.values())
    return markdown(rows if grows else [row[:-1] for row in rows])


def others_table(races: dict[str, Result]) -> str:
    """The contenders that the goal table does not show."""
    rows = [["Work", "Also timed", ""]]
    for title, race in races.items():
        named = {name for goal in race["goals"] for name in (goal["ours"], best_peer(race, goal))}
        others = [(name, row) for name, row in race["rows"].items() if name not in named]
        rows += [
            ["" if index else title, label(name, row), cell(row)] for index, (name, row) in enumerate(others)
        ]
    return markdown(rows) if len(rows) > 1 else ""


def tables(suite: Suite) -> str:
    races = {race["title"]: race for race in suite["races"]}
    return "\n\n".join(filter(None, [f"{suite['caption']}.", goal_table(races), others_table(races)]))


def rewrite(page: Path, suites: dict[str, Suite]) -> None:
    """Replaces what lies between `<!-- NAME -->` and `<!-- /NAME -->`, for each suite and for `machine`."""
    parts = {name: tables(suite) for name, suite in suites.items()}
    parts["machine"] = "\n\n".join(sorted({f"Measured on: {suite['machine']}." for suite in suites.values()}))
    text = page.read_text()
    for name, part in parts.items():
        found = re.search(f"<!-- {name} -->(.*)<!-- /{name} -->", text, re.DOTALL)
        if not found:
            raise SystemExit(f"{page} has no <!-- {name} --> and <!-- /{name} --> to write between")
        text = f"{text[: found.start(1)]}\n{part}\n\n{text[found.end(1) :]}"
    page.write_text(text)
