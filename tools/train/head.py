#!/usr/bin/env python3
"""Fits a linear classifier to the vectors of a batch, for `mmt-predict --head-file`.

mmt-embed -m MODEL --batch labelled.csv -o vectors.npy
head.py vectors.npy labelled.csv -o head.safetensors
"""

import argparse
import contextlib
import json
import sys
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from table import InputError, read_rows

LEAST_ROWS = 5  # of each label: one to hold out, and enough to choose the regularisation by
STRENGTHS = [0.001, 0.01, 0.1, 1]  # scikit-learn's C, for values of variance 1


def read_labels(manifest: Path, rows: list[dict[str, Any]]) -> list[str]:
    """A label for each row of the batch; it is empty where there is none."""
    if manifest.is_dir():
        return [PurePosixPath(row["id"]).parent.name for row in rows]
    labelled = read_rows(manifest, ["label"], may_be_empty=["label"])
    if len(labelled) != len(rows):
        raise InputError(f"{manifest} has {len(labelled)} items, but the batch has {len(rows)} rows")
    with contextlib.suppress(InputError):  # ids are optional
        labelled = read_rows(manifest, ["label", "id"], may_be_empty=["label"])
    for (place, values), row in zip(labelled, rows, strict=True):
        if values.get("id", str(row["id"])) != str(row["id"]):
            raise InputError(f"{place}: the batch has the id {row['id']!r} here; embed the manifest again")
    return [values["label"] for _, values in labelled]


def fit(
    vectors: NDArray[Any], targets: NDArray[Any], strength: float | None
) -> tuple[NDArray[Any], NDArray[Any], float]:
    """The weight, the bias and the strength. Without one, the strength is chosen by cross-validation."""
    mean = vectors.mean(axis=0)
    spread = np.sqrt(np.square(vectors - mean).mean()) or 1
    scaled, model = (vectors - mean) / spread, LogisticRegression(max_iter=1000)
    if strength is None:
        search = GridSearchCV(model, {"C": STRENGTHS}, scoring="neg_log_loss", cv=3, refit=False)
        strength = search.fit(scaled, targets).best_params_["C"]
    model.set_params(C=strength).fit(scaled, targets)
    weight = model.coef_ / spread
    bias = model.intercept_ - weight @ mean
    if len(weight) == 1:  # for two classes, scikit-learn gives the difference of their logits
        weight, bias = np.concatenate([0 * weight, weight]), np.concatenate([[0], bias])
    return weight, bias, float(strength)


def train(batch: Path, manifest: Path, output: Path) -> None:
    vectors = np.load(batch)
    rows = [json.loads(line) for line in Path(f"{batch}.jsonl").read_bytes().splitlines()]
    if len(rows) != len(vectors) or len({row["fingerprint"] for row in rows}) != 1:
        raise InputError(f"{batch} and its .jsonl are not the result of one model's batch")
    names = read_labels(manifest, rows)
    used = [index for index, row in enumerate(rows) if row["status"] == "ok" and names[index]]
    counts = Counter(names[index] for index in used)
    labels = sorted(counts)
    if len(labels) < 2 or min(counts.values()) < LEAST_ROWS:
        rarest = (
            ", ".join(f"{label!r} has {count}" for label, count in counts.most_common()[-3:])
            or "there are none"
        )
        raise InputError(f"a head needs two labels or more, with {LEAST_ROWS} rows each; {rarest}")
    if len({label.lower() for label in labels}) < len(labels):
        raise InputError("some labels differ only in letter case; spell each one way")

    x = vectors[used].astype(np.float64)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    y = np.searchsorted(labels, [names[index] for index in used])
    x_fit, x_held, y_fit, y_held = train_test_split(
        x, y, test_size=len(y) // LEAST_ROWS, stratify=y, random_state=0
    )
    weight, bias, strength = fit(x_fit, y_fit, None)
    accuracy = np.mean((x_held @ weight.T + bias).argmax(axis=1) == y_held)
    weight, bias, _ = fit(x, y, strength)

    about = {
        "fingerprint": rows[0]["fingerprint"],
        "towers": rows[0].get("towers", "both"),
        "labels": json.dumps(labels),
    }
    tensors = {"weight": np.ascontiguousarray(weight, np.float32), "bias": bias.astype(np.float32)}
    output.write_bytes(save(tensors, about))
    print(f"{len(used)} of {len(rows)} rows have a vector and a label; {len(labels)} labels")
    print(f"accuracy {accuracy:.1%} on {len(y_held)} held-out rows; saved {output}, fitted to all rows")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("vectors", type=Path, help="a .npy from mmt-embed --batch, with its .jsonl beside it")
    parser.add_argument(
        "manifest", type=Path, help="that batch's manifest, or its folder with one inner folder a label"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the .safetensors file to write")
    args = parser.parse_args()
    if args.output.suffix != ".safetensors":
        parser.error("the output must end in .safetensors")
    try:
        train(args.vectors, args.manifest, args.output)
    except (InputError, OSError, ValueError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
