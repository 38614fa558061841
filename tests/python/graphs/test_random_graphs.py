"""Properties of any graph, on random ones. A failure prints the smallest network that shows it."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st
from model_checks import assert_float_results, assert_layers_match_simulation, quantize, run
from networks import ACTIVATIONS, Network
from numpy.testing import assert_array_equal

import octavo
from octavo import sym

# Some random networks quantize badly, and quantize_model says so.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

seeded = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
CHANNELS = st.sampled_from([4, 1, 3, 8, 16, 19, 32])
OPTIONS = st.fixed_dictionaries(
    {
        "calib_mode": st.sampled_from(["naive", "mse", "auto"]),
        "quantized_dtype": st.sampled_from(["uint8", "int8"]),
        "target": st.sampled_from(["any", "vnni"]),
    }
)


def draw_conv(draw, net, x):
    channels = x.shape[1]
    groups = draw(st.sampled_from([g for g in (1, 2, channels) if channels % g == 0]))
    # Keeping the number of channels makes room for residuals.
    filters = draw(st.just(channels) | (CHANNELS if groups == 1 else st.just(2 * channels)))
    kernel, stride, dilate = (
        draw(st.sampled_from(sizes)) for sizes in ([1, 3, 3, 5], [1, 1, 2], [1, 1, 1, 2])
    )
    return net.conv(x, filters, kernel, stride, groups, dilate, bias=draw(st.booleans()))


def draw_residual(draw, net, x):
    channels = x.shape[1]
    kernel, groups = (draw(st.sampled_from(pair)) for pair in ([3, 1], [1, channels]))
    branch = net.conv(x, channels, kernel, groups=groups)
    for step in draw(st.lists(st.sampled_from(["batch_norm", "relu"]), max_size=2)):
        branch = getattr(net, step)(branch)
    return net.add(*draw(st.permutations([branch, x])))


def draw_pool(draw, net, x):
    kernel = draw(st.integers(1, min(3, *x.shape[2:])))
    kind, convention = (draw(st.sampled_from(pair)) for pair in (["max", "avg"], ["valid", "full"]))
    return net.pool(x, kind, kernel, draw(st.integers(1, kernel)), convention)


def draw_node(draw, net, x):
    def partner(shape_part):
        fitting = [v for v in [net.data, *net.values] if shape_part(v.shape) == shape_part(x.shape)]
        return draw(st.sampled_from(fitting[::-1]))

    makers = {
        "activation": lambda: net.activation(x, draw(st.sampled_from(list(ACTIVATIONS)))),
        "relu": lambda: net.relu(x),
        "batch_norm": lambda: net.batch_norm(x),
        "add": lambda: net.add(*draw(st.permutations([x, partner(tuple)]))),
        "concat": lambda: net.concat(x, partner(lambda shape: shape[2:])),
        "fc": lambda: net.fc(x, draw(CHANNELS), draw(st.booleans())),
    }
    if len(x.shape) == 4:
        makers |= {
            "conv": lambda: draw_conv(draw, net, x),
            "residual": lambda: draw_residual(draw, net, x),
            "pool": lambda: draw_pool(draw, net, x),
            "gate": lambda: net.multiply(x, net.activation(net.global_pool(x), "sigmoid")),
            "flatten": lambda: net.flatten(x),
            "pad": lambda: net.pad(x),
            "upsample": lambda: net.upsample(x) if x.expected.size < 20_000 else x,
        }
    return makers[draw(st.sampled_from(list(makers)))]()


@st.composite
def networks(draw):
    """A convolution, then nodes that mostly extend the last one and sometimes branch off."""
    sizes = st.integers(3, 12)
    net = Network((5, draw(CHANNELS), draw(sizes), draw(sizes)), seed=draw(st.integers(0, 99)))
    tips = [draw_conv(draw, net, net.data)]
    for _ in range(draw(st.integers(1, 10))):
        if draw(st.integers(0, 3)) == 3:
            tips.append(draw(st.sampled_from(net.values)))
        tips[-1] = draw_node(draw, net, tips[-1])
    kept = [tip for tip in tips[:-1] if draw(st.booleans())]
    net.outputs = list(dict.fromkeys([tips[-1], *kept]))
    return net


@seeded
@given(networks())
def test_inferred_shapes_equal_run_shapes(net):
    model = net.model(*net.values)
    shapes = [value.shape for value in net.values]
    symbol = sym.Group([value.symbol for value in net.values])
    argument_shapes, inferred, _ = symbol.infer_shape(data=net.batch.shape)
    assert inferred == shapes
    assert [result.shape for result in run(model, net.batch)] == shapes
    arrays = {"data": net.batch, **net.params}
    assert argument_shapes == [arrays[name].shape for name in symbol.list_arguments()]


@seeded
@given(networks())
def test_folding_and_fusion_keep_float_results(net):
    assert_float_results(net, net.model())


@seeded
@given(networks(), OPTIONS, st.data())
def test_each_int8_layer_matches_its_simulation(net, options, data):
    model = net.model()
    excluded = data.draw(st.lists(st.sampled_from([n.name for n in model.nodes()]), max_size=1))
    int8 = quantize(net, model, excluded_sym_names=excluded, **options)
    assume(int8.is_quantized)
    assert_layers_match_simulation(int8, net.batch)


@seeded
@given(networks(), OPTIONS, st.booleans())
def test_save_then_load_is_bit_identical(net, options, calibrated):
    int8 = quantize(net, net.model(), **options, calib_layer=lambda name: calibrated)
    for model in (net.model(), int8):
        with tempfile.TemporaryDirectory() as folder:
            files = model.save(f"{folder}/first-symbol.json")
            loaded = octavo.load(files[0])
            for first, again in zip(files, loaded.save(f"{folder}/again-symbol.json"), strict=True):
                assert Path(first).read_bytes() == Path(again).read_bytes()
        for actual, expected in zip(run(loaded, net.batch), run(model, net.batch), strict=True):
            assert actual.tobytes() == expected.tobytes()


@seeded
@given(networks(), OPTIONS)
def test_a_sample_does_not_depend_on_its_neighbours_or_the_threads(net, options):
    int8 = quantize(net, net.model(), **options)
    together = run(int8, net.batch)
    strangers = np.concatenate([9 * net.batch[:2], net.batch[3:4]])
    for batch, threads in ((net.batch[3:4], 1), (strangers, 1), (net.batch[:4], 3)):
        for actual, expected in zip(run(int8, batch, threads), together, strict=True):
            assert_array_equal(actual[-1], expected[3])
