"""The text classifier: trained by the script, then run in C and in PyTorch."""

import copy
import csv
import json
import random

import numpy as np
import pytest
import torch
from conftest import f32_bound, read_vocabulary, relative_error, train
from originals import randomise
from safetensors.torch import load_file, save_file
from sklearn import metrics
from table import InputError, read_rows
from train import distinct_labels

from models import TextClassifier
from text import PAD_ID, encode

TOPICS = {
    "sport": ["Goal!", "match", "team's", "3.5", "(won)", "referee"],
    "food, drink": ["Café", "soup;", "CRÈME", "bread", '"tasty"', "well-done"],
    "weather": ["rain,", "Sun?", "snow<br />", "wind:", "cloud", "°C"],
}
FILLERS = ["the", "a", "it", "was", "very", "today", "don't", "and", "so"]


def write_reviews(path, count, seed):
    """Some words are off their topic and some are new, so that the classifier makes mistakes."""
    choose, rows = random.Random(seed), []
    for _ in range(count):
        label = choose.choice(list(TOPICS))
        words = [*TOPICS[label] * 2, *TOPICS[choose.choice(list(TOPICS))], *FILLERS, f"w{choose.random()}"]
        rows.append((" ".join(choose.choices(words, k=choose.randint(1, 9))), label))
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return rows


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The arguments that run a trained folder on new texts, their labels, and PyTorch's logits and labels."""
    work = tmp_path_factory.mktemp("classifier")
    folder = work / "model"
    write_reviews(work / "train.csv", 600, seed=0)
    train("text-classifier", work / "train.csv", folder, "--dim 48 --heads 4 --learning-rate 0.003")

    config, vocabulary = json.loads((folder / "config.json").read_text()), read_vocabulary(folder)
    model = TextClassifier(vocab_size=len(vocabulary), classes=len(TOPICS), dim=48, heads=4)
    model.load_state_dict(load_file(folder / "model.safetensors"))
    texts, truth = zip(*write_reviews(work / "test.csv", 300, seed=1), strict=True)
    ids = [encode(text, vocabulary) for text in texts]
    with torch.no_grad():
        logits = model.double().eval()(
            torch.tensor([row + [PAD_ID] * (config["pad_to"] - len(row)) for row in ids])
        )
    predicted = [config["id2label"][str(index)] for index in logits.argmax(dim=1).tolist()]
    return ("-m", folder, "--batch", work / "test.csv"), truth, logits.numpy(), predicted


def test_training_learns(trained):
    _, truth, _, predicted = trained
    assert 0.7 < metrics.accuracy_score(truth, predicted) < 1


def test_predictions(cli, trained):
    arguments, _, logits, predicted = trained
    *answers, _ = cli.predict(*arguments)
    assert [answer["label"] for answer in answers] == predicted
    assert relative_error([answer["logits"] for answer in answers], logits) <= 1e-5


def test_metrics(cli, trained):
    arguments, truth, _, predicted = trained
    summary, labels = cli.predict(*arguments)[-1]["metrics"], sorted(TOPICS)
    assert summary["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert summary["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert summary["confusion"] == metrics.confusion_matrix(truth, predicted, labels=labels).tolist()
    expected = metrics.precision_recall_fscore_support(truth, predicted, labels=labels)
    for name, values in zip(["precision", "recall", "f1", "support"], expected, strict=True):
        assert [entry[name] for entry in summary["classes"]] == pytest.approx(values)


@pytest.mark.parametrize("tokens", [1, 7, 256, 3001])
def test_random_weights(cli, backend, tokens, tmp_path):
    torch.manual_seed(tokens)
    model = randomise(TextClassifier(vocab_size=500, classes=4), sharpness=8)
    ids = torch.randint(2, 500, (1, tokens))
    ids[0, 1::5] = ids[0, 1 + 3 * tokens // 4 :] = PAD_ID
    save_file(model.state_dict(), tmp_path / "m.safetensors")
    np.savetxt(tmp_path / "tokens.txt", ids, fmt="%d")
    with torch.no_grad():
        expected = copy.deepcopy(model).double().vector(ids)
        bound = f32_bound(model.vector(ids), expected)
    arguments = "-m", tmp_path / "m.safetensors", "--heads", 8, "-t", tmp_path / "tokens.txt"
    assert relative_error(cli.embed(*arguments, "--backend", backend), expected) <= bound


@pytest.mark.parametrize(
    "content",
    [
        'text,label\n"a, b",x\nc,7\n',
        "\ufeffLabel ; Text\r\nx;a, b\r\n;\r\n7;c",
        "Reviews, 2024\n\nid\ttext\tlabel\n1\ta, b\tx\n\n2\tc\t7\t\n",
        '{"text": "a, b", "label": "x"}\n\n{"label": 7, "text": "c"}\n',
    ],
)
def test_training_tables_as_people_save_them(content, tmp_path):
    (tmp_path / "rows").write_bytes(content.encode())
    rows = read_rows(tmp_path / "rows", ["text", "label"])
    assert [row.values for row in rows] == [{"text": "a, b", "label": "x"}, {"text": "c", "label": "7"}]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"text,label\na,x\nb, c,y\n", "rows:3: more cells"),
        (b'text,label\n"a,x\nb,y\n', "rows:2: unbalanced quotes"),
        (b"text,label\na,\n", "rows:2: no label"),
        (b"a,x\nb,y\n", "no header"),
        (b"text,label\na,Cat\nb,dog\nc,cat\n", "rows:4: the label 'cat' is spelled 'Cat'"),
        (b"text,label\na,x\nb,x\n", "two labels or more"),
        (b"text,label\ncaf\xe9,x\n", "not UTF-8"),
    ],
)
def test_faulty_training_tables(content, message, tmp_path):
    (tmp_path / "rows").write_bytes(content)
    with pytest.raises(InputError, match=message):
        distinct_labels(read_rows(tmp_path / "rows", ["text", "label"]), tmp_path / "rows")
