import mmt
import numpy as np
import pytest
from known import DATA, FUSED, GOLDEN, IDS, PICTURE, VECTORS, assert_close, expected

PICTURES = [PICTURE] * len(IDS)


@pytest.mark.parametrize(
    ("precision", "backend", "bound"),
    [("f32", "generic", 1e-5), ("f32", "blas", 1e-5), ("i16", "auto", 2e-3)],
)
def test_fused_vectors_and_logits(precision, backend, bound):
    model = mmt.load(GOLDEN / "fused.safetensors", precision=precision, backend=backend, head="head")
    assert model.info.precision == precision and backend in ("auto", model.info.backend)
    assert_close(model.embed(PICTURES, IDS), VECTORS, bound)
    assert_close(model.predict(PICTURES, IDS), [case["logits"] for case in FUSED], bound)


def test_text_classifier():
    model = mmt.load(GOLDEN / "classifier.safetensors")
    for case in expected(GOLDEN)["classifier"]:
        assert_close(model.predict(tokens=[case["ids"]]), [case["logits"]])
        assert_close(model.attention_weights(tokens=case["ids"]), case["attention"])
    assert model.layout(tokens=[5]).pooled is None


@pytest.mark.parametrize("name", ["vit", "clip", "vilt-vqa"])
def test_pretrained_families(name):
    model = mmt.load(DATA / "models" / name)
    for case in expected(DATA / "models" / name)["cases"]:
        image, text = DATA / case["image"] if "image" in case else None, case.get("text")
        assert_close(model.embed([image], texts=[text]), [case["vector"]])
        layout = model.layout(image, text=text)
        assert layout.ids == tuple(case.get("ids", ()))
        if "logits" in case:
            assert_close(model.predict([image], texts=[text]), [case["logits"]])
        if "states" in case:
            states = np.reshape(case["states"], (layout.tokens, layout.width))
            assert_close(model.token_states(image, text=text), states)


def test_attention_per_head_averages_to_the_mean(fused):
    heads = fused.attention_weights(PICTURE, IDS[1], block=0, per_head=True)
    assert len(heads) == fused.info.heads
    assert_close(heads.mean(0), fused.attention_weights(PICTURE, IDS[1], block=0))


def test_normalize_and_truncate(fused):
    unit = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    assert_close(fused.embed(PICTURES, IDS, normalize=True), unit)
    longest = max(FUSED, key=lambda case: len(case["ids"]))
    too_long = [longest["ids"] + [1, 2]]
    assert_close(fused.embed([PICTURE], too_long, truncate=True), [longest["vector"]])
    with pytest.raises(mmt.Error, match="item 0: "):
        fused.embed([PICTURE], too_long)


def test_info_of_the_default_sizes():
    info = mmt.random(1, heads=4).info
    assert (info.family, info.dim, info.depth, info.heads) == ("mmt", 256, 4, 4)
    assert (info.vocab_size, info.max_tokens, info.image_size) == (1000, 32, (224, 224))
    assert info.parameters == 3_682_058
    assert info.tensors["patch_embed.proj.weight"] == ("F32", (256, 3, 16, 16), False)
    assert info.settings["heads"] == ("4", "caller")


def test_settings_are_python_values():
    labels = dict(enumerate(["a, b", "café", "c", "d", "e"]))
    mean = np.array([0.5, 0.25, 0.125])
    info = mmt.load(GOLDEN / "fused.safetensors", labels=labels, mean=mean, exif=False, pad_to="none").info
    assert info.labels == tuple(labels.values())
    assert info.settings["mean"].value == "0.5,0.25,0.125" and info.settings["exif"].value == "no"
    with pytest.raises(mmt.Error, match="haeds"):
        mmt.load(GOLDEN / "fused.safetensors", haeds=4)
    with pytest.raises(ValueError, match="ambiguous"):
        mmt.load(GOLDEN / "fused.safetensors", pad_to=None)
    with pytest.raises(ValueError, match="threads is -1"):
        mmt.load(GOLDEN / "fused.safetensors", threads=-1)


def test_failures_carry_the_librarys_message():
    with pytest.raises(mmt.Error, match="absent.pt") as caught:
        mmt.load("absent.pt")
    assert caught.value.status == mmt.Status.FILE
    with pytest.raises(mmt.Error, match="head") as caught:
        mmt.load(GOLDEN / "fused.safetensors").predict([PICTURE], [[1]], on_error=print)
    assert (caught.value.status, caught.value.index) == (mmt.Status.SETTING, None)


def test_bad_items_leave_the_others_alone(fused):
    count = 301  # more than one piece
    images, tokens = [PICTURE] * count, [IDS[1]] * count
    images[3], images[170], tokens[200], tokens[300] = "absent.png", 1.5, [10**6], None
    errors = []
    vectors = fused.embed(images, tokens, on_error=errors.append, normalize=True)
    bad = [error.index for error in errors]
    assert bad == [3, 170, 200, 300] and np.isnan(vectors[bad]).all()
    assert "absent.png" in errors[0].message and "float" in errors[1].message
    unit = VECTORS[1] / np.linalg.norm(VECTORS[1])
    assert_close(np.delete(vectors, bad, axis=0), [unit] * (count - 4))


@pytest.mark.parametrize(
    "name", ["models/vit", "models/clip", "models/vilt", "golden/classifier.safetensors"]
)
def test_an_unreadable_item_fails_in_every_family(name):
    with pytest.raises(mmt.Error, match="item 0: a text is a str"):
        mmt.load(DATA / name).embed(texts=[7])


def test_an_empty_batch(fused):
    assert fused.embed([], []).shape == (0, VECTORS.shape[1])
