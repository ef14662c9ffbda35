"""Where things are, and the making of each costly file once.

Importing this lets the benchmark borrow the models of tools/train.
"""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MMT_BUILD", ROOT / "build")).resolve()
DEMO = ROOT / "tools/demo"
sys.path.append(str(ROOT / "tools/train"))

# Each of these peers reports its use to its maker unless it is told not to.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1", ORT_DISABLE_TELEMETRY="1")
os.environ.update(HF_HUB_DISABLE_PROGRESS_BARS="1")


def once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """`folder`, which `fill` writes if it is not there yet. One that was left half-written is never used."""
    if not folder.exists():
        print(f"preparing {folder}", file=sys.stderr)
        part = folder.with_name(folder.name + ".part")
        shutil.rmtree(part, ignore_errors=True)
        part.mkdir(parents=True)
        fill(part)
        part.rename(folder)
    return folder
