"""TextSet and Encoder on a tiny transformer."""

import pickle
import sys

import numpy as np
import pytest
from text_models import (
    MASKS,
    WEIGHTS,
    WIDTH,
    ids_of,
    sentences,
    token_vectors,
    tokenizer,
    transformer,
)

import octavo

TEXTS = [*sentences(20), "", "an unknown word"]
VECTORS = [token_vectors(ids_of(text)) for text in TEXTS]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def assert_close(actual, expected):
    assert (actual.shape, actual.dtype) == (np.shape(expected), np.float32)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"names": ("input_ids", "attention_mask")},
        {"names": ("x",), "mask": None},
        {"shape": ("batch", 16)},
        {"shape": (3, 16)},
        *({"names": ("c", "b", "a"), "mask": mask} for mask in MASKS),
    ],
    ids=str,
)
def test_each_text_gets_the_mean_of_its_own_tokens(form):
    encoder = octavo.Encoder(transformer(**form), tokenizer(), batch_size=4)
    assert_close(encoder.encode(TEXTS), unit(np.array([v.mean(0) for v in VECTORS])))


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [("cls", lambda v: v[0]), ("last", lambda v: v[-1]), ("max", lambda v: v.max(0))],
)
def test_other_poolings(pooling, pool):
    encoder = octavo.Encoder(transformer(), tokenizer(), pooling=pooling, normalize=False)
    assert_close(encoder.encode(iter(TEXTS)), list(map(pool, VECTORS)))


@pytest.mark.parametrize(("head", "width"), [("tokens", WIDTH), ("spans", 1)])
def test_without_pooling_a_text_keeps_its_real_tokens(head, width):
    encoder = octavo.Encoder(transformer(head), tokenizer(), pooling="none", normalize=False)
    for found, vectors in zip(encoder.encode(TEXTS), VECTORS, strict=True):
        assert_close(found, vectors[:, :width])
    assert encoder.encode([]) == []


def test_pooled_vectors_are_normalized_and_logits_are_not():
    first = np.array([vectors[0] for vectors in VECTORS])
    assert_close(octavo.Encoder(transformer("pooled"), tokenizer()).encode(TEXTS), unit(first))
    classifier = octavo.Encoder(transformer("logits"), tokenizer(), batch_size=1)
    assert_close(classifier.encode(TEXTS), first @ WEIGHTS["wc"])


def test_pairs_have_two_token_types():
    found = octavo.Encoder(transformer(), tokenizer()).encode([["cat", "the dog"]])
    assert_close(found[0], unit(token_vectors([2, 6, 3, 5, 7, 3], [0, 0, 0, 1, 1, 1]).mean(0)))


def test_no_texts_one_text_and_no_tokens():
    encoder = octavo.Encoder(transformer(), tokenizer())
    assert_close(encoder.encode([]), np.zeros((0, WIDTH)))
    assert_close(encoder.encode(TEXTS[0]), unit(VECTORS[0].mean(0)))
    bare = octavo.Encoder(transformer(), tokenizer(special_tokens=False))
    assert_close(bare.encode([""]), np.zeros((1, WIDTH)))


def test_long_texts_are_cut_and_the_callers_tokenizer_is_left_alone():
    given = tokenizer()
    given.enable_truncation(5)
    given.enable_padding(length=9, direction="left")
    for max_length, kept in (None, 3), (7, 5):
        found = octavo.Encoder(transformer(), given, max_length).encode("cat " * 99)
        assert_close(found, unit(token_vectors(ids_of("cat " * kept)).mean(0)))
    assert (given.truncation["max_length"], given.padding["length"]) == (5, 9)


def test_progress_counts_texts():
    calls = []
    encoder = octavo.Encoder(transformer(), tokenizer(), batch_size=10)
    encoder.encode(TEXTS, progress=lambda *call: calls.append(call))
    assert calls == [("encoding", done, 22) for done in (10, 20, 22)]


@pytest.mark.parametrize("name", ["int8-symbol.json", "int8.onnx"])
def test_the_model_keeps_its_tokenizer_length_and_pooling(tmp_path, name):
    given = tokenizer()
    given.add_tokens(["\\ \"déjà' \n \U0001f408"])
    given.save(str(tmp_path / "tokenizer.json"))
    texts = octavo.TextSet(sentences(60), tmp_path, 6, pooling="cls")
    int8 = octavo.quantize_model(transformer(), texts)
    int8.save(tmp_path / name)
    loaded = octavo.load(tmp_path / name)

    assert loaded.metadata["octavo.tokenizer"] == given.to_str()
    assert "at most 6 tokens, cls pooling" in str(loaded.report)
    assert "[UNK]" not in loaded.report.to_json()
    cut = [token_vectors(ids_of(" ".join(text.split()[:4])))[0] for text in TEXTS]
    found = pickle.loads(pickle.dumps(octavo.Encoder(loaded))).encode(TEXTS)
    assert (found * unit(np.array(cut))).sum(1).min() > 0.99


def test_a_calibration_carries_the_tokenizer_and_ignores_batches():
    model = transformer()
    whole = octavo.calibrate(model, octavo.TextSet(TEXTS, tokenizer()))
    parts = (octavo.TextSet(TEXTS[i::2], tokenizer(), batch_size=1) for i in range(2))
    first, second = (octavo.calibrate(model, part) for part in parts)
    assert first.merge(second).ranges == whole.ranges
    assert octavo.Encoder(octavo.quantize_model(model, whole)).encode(TEXTS).shape == (22, WIDTH)
    with pytest.raises(octavo.Error, match="tokenizers differ|data differs"):
        whole.merge(octavo.calibrate(model, octavo.TextSet(["cat"], tokenizer(False))))


def test_labels_follow_their_texts(tmp_path):
    labels = np.array([(vectors[0] @ WEIGHTS["wc"]).argmax() for vectors in VECTORS[:20]])
    assert 0 < labels.sum() < 20
    labels[:5] ^= 1
    (tmp_path / "a.tsv").write_text("".join(map("{}\t{}\n".format, TEXTS, labels)))
    model = octavo.Encoder(transformer("logits"), tokenizer()).model
    for data in tmp_path / "a.tsv", octavo.TextSet(TEXTS[:20], labels=labels):
        assert octavo.evaluate(model, data).accuracy.top1 == 0.75
    assert octavo.evaluate(transformer("logits"), TEXTS, model).fidelity.sqnr_db == 200


def test_a_set_iterates_as_padded_batches():
    (batch,) = octavo.TextSet(["cat", "the dog"], tokenizer())
    assert batch["input_ids"].tolist() == [[2, 6, 3, 0], [2, 5, 7, 3]]
    assert batch["attention_mask"].tolist() == [[1, 1, 1, 0], [1, 1, 1, 1]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: octavo.Encoder(m), "no tokenizer is saved"),
        (lambda m: octavo.Encoder(m, "missing.json"), "cannot read the tokenizer missing.json"),
        (lambda m: octavo.Encoder(m, __file__), "test_encoder.py is not a tokenizer.json"),
        (lambda m: octavo.Encoder(m, tokenizer(), 2), "leaves no room"),
        (lambda m: octavo.Encoder(m, tokenizer(), pooling="sum"), "pooling is one of"),
        (lambda m: octavo.Encoder(m, tokenizer()).encode(["cat", None]), "text 1 is neither"),
        (lambda m: octavo.Encoder(m, tokenizer()).encode("cat " * 30), "32 tokens.*max_length"),
        (lambda m: octavo.quantize_model(m, octavo.TextSet([], tokenizer())), "no samples"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(octavo.Error, match=cause):
        call(transformer())


def test_without_the_library_the_error_says_what_to_install(monkeypatch):
    given = tokenizer()
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(octavo.Error, match=r"pip install 'octavo\[text\]'"):
        octavo.TextSet(["cat"], given)
