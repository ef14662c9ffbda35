"""mmt-predict's metrics against scikit-learn, on the predictions that it printed."""

import numpy as np
import pytest
from conftest import write_manifest
from sklearn import metrics

SMALL = "--random 3 --dim 16 --heads 2 --depth 1 --mlp-dim 16 --image-size 8 --patch-size 8"


@pytest.mark.filterwarnings("ignore:.*(single label|number of unique classes)")
@pytest.mark.parametrize(("classes", "items"), [(2, 1), (2, 50), (7, 5), (10, 2000), (300, 400)])
def test_metrics_equal_scikit_learn(cli, tmp_path, classes, items):
    random = np.random.default_rng(classes + items)
    names = [f"class {index}" for index in range(classes)]
    for index in range(20):
        np.save(tmp_path / f"{index}.npy", random.normal(0, 3, (3, 8, 8)).astype(np.float32))
    rows = [
        {"image": f"{i % 20}.npy", "tokens": random.integers(1000, size=3).tolist()} for i in range(items)
    ]
    model = [*SMALL.split(), "--classes", classes, "--labels", ",".join(names)]
    unlabelled = cli.predict(*model, "--batch", write_manifest(tmp_path / "plain.jsonl", rows))
    predicted = [int(np.argmax(row["logits"])) for row in unlabelled]
    assert [row["label"] for row in unlabelled] == [names[index] for index in predicted]

    truth = np.where(random.random(items) < 0.6, predicted, random.integers(classes // 2 + 1, size=items))
    rows = [{**row, "label": names[label]} for row, label in zip(rows, truth, strict=True)]
    *answers, last = cli.predict(*model, "--batch", write_manifest(tmp_path / "labelled.jsonl", rows))
    assert answers == unlabelled

    found = last["metrics"]
    every = {"labels": range(classes), "zero_division": 0}
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    all_classes = metrics.f1_score(truth, predicted, average="macro", **every)
    assert found["macro_f1_all_classes"] == pytest.approx(all_classes)
    scores = metrics.precision_recall_fscore_support(truth, predicted, **every)
    for key, expected in zip(["precision", "recall", "f1", "support"], scores, strict=True):
        assert [row[key] for row in found["classes"]] == pytest.approx(expected.tolist())
    assert found["confusion"] == metrics.confusion_matrix(truth, predicted).tolist()
    assert found["confusion_labels"] == [names[index] for index in np.union1d(truth, predicted)]
