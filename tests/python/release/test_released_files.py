"""What the release saved opens, and gives the release's results. See make_release_files.py."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import octavo
from octavo import affine

FILES = Path(__file__).parents[2] / "data/release"
MODELS = ["convolutional", "encoder13", "encoder17"]


def source(name):
    """The model as its user has it, so that it goes through today's importer."""
    path = FILES / name / "source.onnx"
    return octavo.load(path if path.exists() else FILES / name / "float")


def calibration_of(name):
    return octavo.load_calibration(lzma.decompress((FILES / name / "model.calib.xz").read_bytes()))


def sqnr(name, actual, form):
    """Against the release's result for that form, with padding left out."""
    expected = np.load(FILES / name / "results.npz")[form].astype(np.float64)
    inputs = dict(np.load(FILES / name / "inputs.npz"))
    if isinstance(actual, octavo.Model):
        actual = octavo.Session(actual, threads=1).run(inputs)[0]
    real = inputs["attention_mask"] == 1 if "attention_mask" in inputs else ...
    noise = np.square(actual - expected)[real].sum()
    return 10 * np.log10(np.square(expected)[real].sum() / max(noise, 1e-300))


def released_sqnr(name, form):
    return sqnr(name, np.load(FILES / name / "results.npz")[form], "float")


@pytest.mark.parametrize("name", MODELS)
def test_a_float_model_gives_its_results(name):
    assert sqnr(name, source(name), "float") > 110
    assert sqnr(name, octavo.load(FILES / name / "float"), "float") > 110


@pytest.mark.parametrize("form", ["int8", "dynamic", "qdq.onnx"])
@pytest.mark.parametrize("name", MODELS)
def test_an_int8_model_gives_its_results(name, form):
    model = octavo.load(FILES / name / form)
    assert model.is_quantized
    assert model.report.calib_mode == ("none" if form == "dynamic" else "auto")
    # Another CPU may round a few values the other way, which is far less than quantizing costs.
    assert sqnr(name, model, form) > released_sqnr(name, form) + 10


@pytest.mark.parametrize("mode", ["auto", "naive"])
@pytest.mark.parametrize("name", MODELS)
def test_a_calibration_gives_as_good_a_model(name, mode):
    for model in (source(name), octavo.load(FILES / name / "float")):
        int8 = octavo.quantize_model(model, calibration_of(name), mode)
        assert int8.is_quantized
        assert int8.report.calibration_samples == 24
        assert sqnr(name, int8, "float") > released_sqnr(name, f"calibrated_{mode}") - 1.5


def edited_encoder(name, folder, edit):
    proto = onnx.load(FILES / name / "source.onnx")
    edit(proto.graph)
    onnx.save(proto, folder / "edited.onnx")
    return octavo.load(folder / "edited.onnx")


@pytest.mark.parametrize("name", MODELS[1:])
def test_a_calibration_serves_another_reading_of_its_model(name, tmp_path):
    def rename_every_other_value(graph):
        renamed = {node.output[0] for node in graph.node[:-1:2]}
        for node in graph.node:
            for names in (node.input, node.output):
                names[:] = [f"{each}_new" if each in renamed else each for each in names]

    model = edited_encoder(name, tmp_path, rename_every_other_value)
    int8 = octavo.quantize_model(model, calibration_of(name), "naive")
    assert sqnr(name, int8, "float") > released_sqnr(name, "calibrated_naive") - 1.5


@pytest.mark.parametrize("factor", [0.8, 1.05])
@pytest.mark.parametrize("which", [0, 3, -1])
@pytest.mark.parametrize("name", MODELS[1:])
def test_a_calibration_is_refused_for_other_weights(name, which, factor, tmp_path):
    def scale_one_matrix(graph):
        matrix = [each for each in graph.initializer if len(each.dims) == 2][which]
        scaled = numpy_helper.to_array(matrix) * np.float32(factor)
        matrix.CopyFrom(numpy_helper.from_array(scaled, matrix.name))

    with pytest.raises(octavo.Error, match="another model"):
        octavo.quantize_model(
            edited_encoder(name, tmp_path, scale_one_matrix), calibration_of(name)
        )


def test_a_calibration_is_refused_for_another_network():
    for name, other in zip(MODELS, [*MODELS[1:], MODELS[0]], strict=True):
        with pytest.raises(octavo.Error, match="another model"):
            octavo.quantize_model(source(other), calibration_of(name))


def test_pickles_give_their_objects(monkeypatch):
    monkeypatch.chdir(FILES)
    objects = pickle.loads((FILES / "objects.pickle").read_bytes())
    name = "convolutional"
    assert sqnr(name, objects["model"], "int8") > released_sqnr(name, "int8") + 10
    assert objects["session"].run(np.float32([[1, -2]]))[0].tolist() == [[2, -4]]
    assert objects["symbol"].list_arguments() == ["data", "fc_weight", "fc_bias"]
    assert objects["calibration"].ranges["data"] == (-1, 3)
    assert objects["preprocess"] == octavo.Preprocess((3, 8, 8), 10, "crop", (1, 2, 3), 4, True)
    assert next(iter(objects["images"]))[0, :, 0, 0].tolist() == [27 / 4, 18 / 4, 9 / 4]
    assert isinstance(objects["error"], octavo.Error)
    assert affine.dequantize(objects["quantized"]).tolist() == [-1, 0, 2]


def test_observers_carry_on_from_their_pickles_and_states():
    arrays = np.load(FILES / "observers.npz")
    pickled = pickle.loads((FILES / "observers.pickle").read_bytes())
    assert len(pickled) == 7
    for name, unpickled in pickled.items():
        prefix = f"{name}/state/"
        loaded = getattr(affine, name)()
        loaded.load_state_dict(
            {k[len(prefix) :]: arrays[k] for k in arrays if k.startswith(prefix)}
        )
        for observer in (unpickled, loaded):
            observer(arrays["second"])
            if name == "RecordingObserver":
                assert len(observer.get_tensor_value()) == 2
                continue
            scale, zero_point = observer.calculate_qparams()
            np.testing.assert_array_equal(scale, arrays[f"{name}/scale"], name)
            np.testing.assert_array_equal(zero_point, arrays[f"{name}/zero_point"], name)
