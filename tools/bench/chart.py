"""The chart of docs/performance.md: a panel of bars for each of four pieces of work."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from report import Result, Suite, error_text, figure, label

PANELS = [
    "Default model, batch 1, 1 thread",
    "Default model, batch 1, 2 threads",
    "SigLIP picture, 1 thread",
    "MiniLM-L6, 32 tokens, 1 thread",
]
CLASSES = [
    ["libmmt f32", "ORT f32", "OpenVINO f32", "PyTorch f32"],
    ["libmmt i16", "OpenVINO default"],
    ["libmmt i8", "ORT int8", "OpenVINO int8"],
]
OURS, THEIRS, INK = "#1f62c4", "#b4bac2", "#24292f"


def draw_panel(axes: Axes, race: Result) -> None:
    """The axis ends near the second longest bar, so that one slow peer does not flatten the rest."""
    rows = {}
    for name, row in sorted(race["rows"].items(), key=lambda item: -item[1]["ms"]):
        rows[name.split(",")[0]] = row  # the fastest of a peer's ways comes last
    *_, second, longest = sorted(row["ms"] for row in rows.values())
    end = min(longest, 1.3 * second)
    places, names, y = [], [], 0.0
    for group in CLASSES:
        for name in group:
            row, ours = rows[name], name.startswith("libmmt")
            length = min(row["ms"], end)
            axes.barh(y, length, 0.8, color=OURS if ours else THEIRS)
            if row["ms"] > end:
                axes.plot([0.93 * end, 0.95 * end], [y + 0.45, y - 0.45], color="white", linewidth=4)
            axes.text(
                length + 0.02 * end, y, figure(row["ms"]), va="center", weight="bold" if ours else "normal"
            )
            axes.text(1.45 * end, y, error_text(row["error"]), va="center", ha="right", color="#6e7781")
            places.append(y)
            names.append(label(name, row))
            y += 1
        y += 0.5
    axes.text(1.45 * end, -1, "error", va="center", ha="right", color="#6e7781")
    axes.set(xlim=(0, 1.45 * end), ylim=(y - 0.8, -1.2), xticks=[], frame_on=False)
    axes.set_yticks(places, names)
    axes.tick_params(length=0)
    axes.set_title(race["title"], loc="left", fontsize=11, weight="bold")


def draw(file: Path, suites: dict[str, Suite]) -> None:
    by_title = {race["title"]: race for suite in suites.values() for race in suite["races"]}
    races = [by_title[title] for title in PANELS]
    with matplotlib.rc_context({"svg.hashsalt": "mmt", "font.size": 9.5, "text.color": INK}):
        page = Figure((10, 6.8), layout="constrained")
        page.suptitle("Milliseconds for one input (shorter is better), and the error against float64\n")
        panels = page.subplots(2, 2, gridspec_kw={"wspace": 0.08, "hspace": 0.08})
        for axes, race in zip(panels.flat, races, strict=True):
            draw_panel(axes, race)
        page.savefig(file, metadata={"Date": None})
