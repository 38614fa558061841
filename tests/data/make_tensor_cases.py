"""Records what MXNet 1.9.1 computes for the tensor operators, in tensor_cases.json and .npz.

Run it with a Python that has MXNet.
"""

import json
import os
from pathlib import Path

os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"
import mxnet as mx
import numpy as np

random = np.random.RandomState(0)
cases, arrays = [], {}


def each(words):
    return words.split()


def values(*shape, low=-2.0, high=2.0):
    return random.uniform(low, high, shape).astype("float32")


def whole(*shape, low=-3, high=4, dtype="float32"):
    return random.randint(low, high, shape).astype(dtype)


def boxes(*shape, size=1.0):
    corner = values(*shape, 2, low=-0.1, high=0.6)
    return np.concatenate([corner, corner + values(*shape, 2, low=0.2, high=0.5)], -1) * size


def key_of(array):
    for key, other in arrays.items():
        if other is array:
            return key
    arrays[str(len(arrays))] = array
    return str(len(arrays) - 1)


def case(op, *inputs, **attributes):
    names = [f"in{i}" for i in range(len(inputs))]
    nodes = [{"op": "null", "name": name, "inputs": []} for name in names]
    for node, array in zip(nodes, inputs, strict=True):
        if array.dtype != "float32":
            node["attrs"] = {"__dtype__": str(mx.nd.ndarray._DTYPE_NP_TO_MX[array.dtype.type])}
    texts = {key: str(value) for key, value in attributes.items()}
    edges = [[i, 0] for i in range(len(inputs))]
    nodes.append({"op": op, "name": "op", "attrs": texts, "inputs": edges})
    parts = len(attributes.get("indices", ())) or 1 + (attributes.get("ret_typ") == "both")
    count = attributes.get("num_outputs") or attributes.get("sections") or parts
    symbol = {
        "nodes": nodes,
        "arg_nodes": list(range(len(inputs))),
        "heads": [[len(inputs), i] for i in range(count)],
        "attrs": {"mxnet_version": ["int", 10901]},
    }
    feeds = {
        name: mx.nd.array(array, dtype=array.dtype)
        for name, array in zip(names, inputs, strict=True)
    }
    outputs = mx.sym.load_json(json.dumps(symbol)).bind(mx.cpu(), feeds).forward()
    cases.append(
        {
            "name": f"{op} {len(cases)}",
            "symbol": symbol,
            "inputs": {name: key_of(array) for name, array in zip(names, inputs, strict=True)},
            "outputs": [key_of(output.asnumpy()) for output in outputs],
        }
    )


image, other = values(2, 4, 3, 2), values(2, 4, 3, 2)
small, unit = values(1, 2, 3), values(1, 2, 3, low=0.1, high=0.9)
halves = (np.arange(-6, 6) / 2).astype("float32").reshape(1, 3, 4)
left, right, column = whole(1, 3, 4), whole(1, 3, 4), whole(3, 1)


def record_elementwise():
    for op in each(
        "relu sigmoid softsign negative abs square reciprocal cbrt rcbrt exp expm1 erf gamma sin "
        "cos tan arctan sinh cosh tanh arcsinh degrees radians BlockGrad make_loss"
    ):
        case(op, small)
    for op in each("sqrt rsqrt log log1p log2 log10 arcsin arccos arctanh"):
        case(op, unit)
    case("arccosh", unit + 1)
    for op in each("sign logical_not floor ceil trunc fix round rint zeros_like ones_like"):
        case(op, halves)
    for op in each(
        "mod maximum minimum hypot equal not_equal greater greater_equal lesser lesser_equal "
        "logical_and logical_or logical_xor"
    ):
        case(f"broadcast_{op}", left, column)
        case(f"_{op}_scalar", left, scalar=2)
    for op in each("add sub mul div"):
        case(f"broadcast_{op}", small, values(2, 1))
        case(f"elemwise_{op}", whole(5, dtype="int32") * 7, whole(5, low=1, dtype="int32"))
    for op in ["plus", "minus", "rminus", "mul", "div", "rdiv", "power", "rpower", "rmod"]:
        case(f"_{op}_scalar", unit, scalar=1.5)
    case("broadcast_add", values(2, 1, 3, 1), values(4, 1, 2))
    case("broadcast_power", unit, small)
    case("elemwise_add", whole(6, low=100, high=255, dtype="uint8"), whole(6, dtype="uint8"))
    case("_Greater_Equal", left, right)
    case("_NotEqualScalar", left, scalar=1)
    case("smooth_l1", small, scalar=0.9)
    case("clip", small, a_min=-0.5, a_max=1)
    case("Cast", halves, dtype="int32")
    case("Cast", whole(1, 2, 3, low=0, high=255, dtype="uint8"), dtype="float32")
    case("add_n", left, right, halves, num_args=3)
    case("where", left, right, halves)
    case("where", np.array([0, 2], "float32"), image, other)


def record_movement():
    for shape in [(0, -1), (-1, 0), (0, 0, -3), (0, -4, 2, -1, -2), (-3, -2), (6, 0, -1)]:
        case("Reshape", image, shape=shape)
    case("Reshape", image, shape=(-1, 0), reverse=True)
    case("Reshape", image, target_shape=(9, 0, 2), keep_highest=True)
    case("Flatten", image)
    case("expand_dims", small, axis=-2)
    case("squeeze", small)
    case("squeeze", values(1, 1))
    case("squeeze", values(1, 3, 1, 2), axis=(-2,))
    case("reshape_like", halves, values(2, 6))
    case("reshape_like", halves, values(5, 2, 2), lhs_begin=-1, rhs_begin=1, rhs_end=3)
    for dim in (0, 1, -1):
        case("Concat", left, right, num_args=2, dim=dim)
        case("stack", left, right, num_args=2, axis=dim)
    case("SliceChannel", image, num_outputs=2)
    case("SliceChannel", image, num_outputs=3, axis=2, squeeze_axis=True)
    case("_split_v2", image, indices=(0, 1, 3), axis=1)
    case("_split_v2", image, indices=(), sections=2, axis=3)
    case("slice", image, begin=(None, -1, 1), end=(1, 0, 9), step=(1, -2, None))
    case("slice_axis", image, axis=-3, begin=-3, end=-1)
    case("slice_like", image, values(1, 2, 2, 1), axes=(1, -1))
    case("Crop", image, num_args=1, h_w=(2, 1), offset=(1, 1))
    case("Crop", image, values(1, 1, 1, 2), num_args=2, center_crop=True)
    for axes in [(), (0, 2, 3, 1), (0, 3, 1, 2), (0, 1, 3, 2)]:
        case("transpose", image, axes=axes)
    case("SwapAxis", image, dim1=0, dim2=2)
    case("reverse", image, axis=(1, 2))
    case("depth_to_space", values(1, 8, 2, 3), block_size=2)
    case("space_to_depth", values(1, 2, 4, 6), block_size=2)
    case("tile", small, reps=(2, 1, 2, 1))
    case("tile", small, reps=(2, 2))
    case("repeat", small, repeats=2)
    case("repeat", small, repeats=3, axis=1)
    case("broadcast_to", small, shape=(2, 0, 3))
    case("broadcast_axis", values(1, 2, 1), axis=(0, 2), size=(2, 3))
    case("broadcast_like", values(1, 3, 1), left)
    case("broadcast_like", small, column, lhs_axes=(0,), rhs_axes=(0,))
    for mode in ("constant", "edge", "reflect"):
        widths = (0, 0, 0, 0, 2, 1, 0, 1)
        case("Pad", values(1, 2, 3, 2), mode=mode, pad_width=widths, constant_value=7)


def record_reductions():
    for op in ["sum", "mean", "prod", "max", "min", "norm"]:
        case(op, image, axis=(2, 3), keepdims=True)
        case(op, image, axis=(1,))
    for axis in [(), (0, 2), (-1,), (1, 3), (2, 3)]:
        case("sum", image, axis=axis)
    case("mean", image, axis=1, exclude=True)
    case("norm", image, ord=1, axis=2)
    case("sum", whole(3, 4, dtype="int64"), axis=0)
    for op in ("nansum", "nanprod"):
        case(op, np.array([[2, np.nan, 3]], "float32"), axis=1)
    for op in ("argmax", "argmin"):
        case(op, left, axis=1)
        case(op, image, axis=-1, keepdims=True)
        case(op, image)
    case("argmax_channel", values(3, 4))
    for result in ("indices", "value", "mask", "both"):
        case("topk", image, axis=1, k=2, ret_typ=result)
    case("topk", small, axis=None, k=3, is_ascend=True, dtype="int32")
    case("sort", small)
    case("argsort", small, axis=1, is_ascend=False)


def record_indexing_and_products():
    case("take", halves, whole(2, 2, low=-5, high=6), axis=2)
    case("take", halves, whole(4, low=-5, high=6, dtype="int32"), axis=1, mode="wrap")
    case("Embedding", whole(2, 2, low=0), values(3, 2), input_dim=3, output_dim=2)
    case("pick", halves, whole(1, 4, low=0), axis=1)
    case("pick", halves, whole(1, 3, 1), keepdims=True, mode="wrap")
    case("gather_nd", image, whole(2, 3, low=0, high=2))
    case("one_hot", whole(2, 2, low=-1), depth=3, on_value=5, off_value=-1)
    case("shape_array", image)
    case("size_array", image)
    case("_zeros", shape=(2, 1), dtype="int32")
    case("_ones", shape=(3,), dtype="float32")
    case("_full", shape=(1, 2), value=2.5, dtype="float32")
    case("_arange", start=5, stop=0.5, step=-1.5, repeat=2, dtype="float32")
    case("_arange", start=3, dtype="int64")
    case("_contrib_arange_like", small, start=1, step=2)
    case("_contrib_arange_like", small, axis=-1)
    case("dot", small, values(3, 2, 2))
    case("dot", values(3), values(3))
    case("dot", values(3, 2, 2), values(2, 1, 3), transpose_a=True, transpose_b=True)
    case("batch_dot", values(2, 2, 3), values(2, 4, 3), transpose_b=True)
    case("batch_dot", values(2, 1, 3, 2), values(2, 1, 3, 4), transpose_a=True)
    case("_linalg_gemm2", values(2, 2, 3), values(2, 3, 2), alpha=0.5)


def record_detection():
    rows = np.concatenate(
        [whole(2, 9, 1, low=-1, high=2), values(2, 9, 1, low=-0.2), boxes(2, 9)], -1
    )
    case("_contrib_box_nms", rows, overlap_thresh=0.2)
    case("_contrib_box_nms", rows, overlap_thresh=0.1, id_index=0)
    case("_contrib_box_nms", rows, id_index=0, background_id=1, topk=4, valid_thresh=0.3)
    case("_contrib_box_nms", np.abs(rows), overlap_thresh=0.3, out_format="center")
    case("_contrib_box_iou", boxes(2, 2), boxes(3))
    case("_contrib_box_iou", boxes(2), boxes(3), format="center")
    case("_contrib_box_decode", values(2, 3, 4), boxes(1, 3), std0=0.1, std2=0.2, clip=0.5)
    case("_contrib_box_decode", values(2, 3, 4), boxes(1, 3), format="corner")
    case("_contrib_MultiBoxPrior", image, sizes=(0.3, 0.9), ratios=(2, 0.5), clip=True)
    case("_contrib_MultiBoxPrior", image, steps=(0.1, 0.2), offsets=(0, 1))
    ssd = values(2, 3, 8, low=0, high=1), values(2, 32), boxes(1, 8)
    case("_contrib_MultiBoxDetection", *ssd, nms_threshold=0.2, threshold=0.3)
    case("_contrib_MultiBoxDetection", *ssd, nms_topk=4, force_suppress=True, clip=False)
    maps = values(2, 4, 5, 6)
    regions = np.concatenate([np.array([[1], [0]], "float32"), boxes(2, size=14)], -1)
    window = {"pooled_size": (2, 2), "spatial_scale": 0.5}
    case("ROIPooling", maps, regions, **window)
    case("_contrib_ROIAlign", maps, regions, **window)
    case("_contrib_ROIAlign", maps, regions, sample_ratio=2, aligned=True, **window)
    case("_contrib_ROIAlign", maps, regions, position_sensitive=True, **window)


record_elementwise()
record_movement()
record_reductions()
record_indexing_and_products()
record_detection()
stem = Path(__file__).with_name("tensor_cases")
lines = (json.dumps(entry, separators=(",", ":")) for entry in cases)
stem.with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
np.savez_compressed(stem.with_suffix(".npz"), **arrays)
