"""Padded places count in no score."""

import json

import numpy as np
import pytest
from text_models import MASKS, WIDTH, ids_of, sentences, token_vectors, transformer

import octavo

NAMES = ("a", "b", "c")


def feed(texts, mask="ones", length=None, left=False):
    rows = [ids_of(text) for text in texts]
    ids = np.zeros((len(rows), length or max(map(len, rows))), np.int64)
    for row, tokens in zip(ids, rows, strict=True):
        row[slice(-len(tokens), None) if left else slice(len(tokens))] = tokens
    marks = {"b": MASKS[mask](ids > 0)} if mask in MASKS else {}
    return {"a": ids, **marks, "c": np.zeros_like(ids)}


def score(data, error=0.0, **form):
    """Of a model that is far off at padded places, and off by `error` at all."""
    model = transformer(names=NAMES, at_padding=50.0, error=error, **form)
    return octavo.evaluate(model, data, transformer(names=NAMES, **form)).fidelity.outputs[0]


def nearest(vectors):
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -2)
    return cosines.argmax(1)


@pytest.mark.parametrize("mask", [*MASKS, "ids"])
def test_scores_are_those_of_the_real_tokens(mask):
    texts = list(dict.fromkeys(sentences(60)))
    found = score([feed(texts[i : i + 7], mask) for i in range(0, len(texts), 7)], 0.5, mask=mask)

    exact = [token_vectors(ids_of(text)) for text in texts]
    signal = np.square(np.concatenate(exact)).mean()
    assert found.sqnr_db == pytest.approx(10 * np.log10(signal / 0.25), abs=1e-3)
    means = np.array([vectors.mean(0) for vectors in exact])
    wanted, got = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (means, means + 0.5))
    cosines = (wanted * got).sum(1)
    assert (found.mean_cosine, found.worst_cosine) == pytest.approx(
        (cosines.mean(), cosines.min()), abs=1e-5
    )
    assert 1 > found.neighbour_agreement == pytest.approx(np.mean(nearest(wanted) == nearest(got)))


@pytest.mark.parametrize(
    ("form", "padding"),
    [
        ({}, {"left": True}),
        ({}, {"length": WIDTH}),
        ({"causal": True}, {}),
        ({"causal": True}, {"left": True}),
        ({"head": "spans"}, {}),
        ({"shape": ("batch", WIDTH)}, {"length": WIDTH}),
        ({"shape": (1, 20)}, {"length": 20}),
    ],
    ids=str,
)
def test_padding_is_found_in_every_form(form, padding):
    assert score(feed(sentences(9), **padding), **form).sqnr_db == 200


def test_the_first_samples_need_no_padding():
    data = [feed([text]) for text in sentences(40)] + [feed(sentences(4))]
    assert score(data).sqnr_db == 200


def test_a_row_of_padding_alone_is_left_out():
    data = feed(sentences(5))
    data["a"][0] = data["b"][0] = 0
    assert score(data, head="pooled").sqnr_db == 200


@pytest.mark.parametrize("length", ["tokens", WIDTH])
def test_a_vector_as_long_as_the_text_is_no_sequence(length):
    texts = sentences(9)
    found = score(feed(texts, length=WIDTH), 0.5, head="pooled", shape=("batch", length))
    exact = np.array([token_vectors(ids_of(text))[0] for text in texts])
    lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(exact + 0.5, axis=1)
    assert found.mean_cosine == pytest.approx(((exact * (exact + 0.5)).sum(1) / lengths).mean())


@pytest.mark.parametrize("causal", [False, True])
def test_token_types_are_no_mask(causal):
    data = feed(sentences(9), mask=None)
    data["c"][:, 2:] = 1
    reference = transformer(names=NAMES, mask=None, causal=causal)
    model = transformer(names=NAMES, mask=None, causal=causal, error=0.5)
    signal = np.square(octavo.Session(reference).run(data)[0]).mean()
    found = octavo.evaluate(model, data, reference).fidelity.sqnr_db
    assert found == pytest.approx(10 * np.log10(signal / 0.25), abs=1e-3)


def test_patches_are_tokens_too():
    random = np.random.default_rng(0)
    x, weight = random.normal(size=(20, 5, 3)), random.normal(size=(8, 3))
    layer = octavo.sym.FullyConnected(octavo.sym.var("x"), num_hidden=8, flatten=False, name="fc")
    model, reference = (
        octavo.Model(layer, {"fc_weight": weight, "fc_bias": np.full(8, b)}) for b in (1.0, 0.0)
    )
    means = x.mean(1) @ weight.T
    lengths = np.linalg.norm(means, axis=1) * np.linalg.norm(means + 1, axis=1)
    found = octavo.evaluate(model, x, reference).fidelity.outputs[0]
    assert found.mean_cosine == pytest.approx(((means * (means + 1)).sum(1) / lengths).mean())


def test_copies_of_a_sample_are_equally_near():
    assert score(feed(sentences(5) * 3)).neighbour_agreement == 1


def test_the_report_leaves_padding_out():
    data = [feed(sentences(8, seed)) for seed in range(4)]
    model = transformer(names=NAMES)
    int8 = octavo.quantize_model(model, data, "naive")
    errors = np.zeros(2)
    for batch in data:
        got, wanted = (octavo.Session(m).run(batch)[0][batch["b"] > 0] for m in (int8, model))
        errors += np.square(wanted).sum(), np.square(got - wanted).sum()
    assert int8.report.fidelity.samples == 32
    assert int8.report.fidelity.sqnr_db == pytest.approx(
        10 * np.log10(errors[0] / errors[1]), abs=0.01
    )
    assert "same nearest neighbour" in str(int8.report)


def test_a_report_from_before_the_neighbours_opens():
    int8 = octavo.quantize_model(transformer(names=NAMES), feed(sentences(9)))
    report = json.loads(int8.report.to_json())
    assert report["fidelity"]["outputs"][0].pop("neighbour_agreement") is not None
    older = int8.with_metadata("octavo.report", json.dumps(report))
    assert older.report.fidelity.outputs[0].neighbour_agreement is None
