"""Runs in the peers' environment: onnx_peer.py JOBS.pickle RESULTS.pickle.

A job is the name of a function below and its arguments. Its result is what that returns, or the
text of what it raised.
"""

import os
import pickle
import statistics
import sys
import tempfile
import time

import onnx
import onnxruntime as ort


def session(path, optimized=None, batch=None, fuses=True):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not fuses:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    if optimized:
        options.optimized_model_filepath = optimized
    if batch:
        options.add_free_dimension_override_by_name("batch", batch)
    return ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def onnxruntime(path, feeds):
    return session(path).run(None, feeds)


def onnxruntime_unfused(path, feeds):
    """Its fused kernels saturate on arbitrary weights where the CPU lacks VNNI."""
    return session(path, fuses=False).run(None, feeds)


def onnxruntime_each(path, samples):
    loaded = session(path)
    return [loaded.run(None, feeds) for feeds in samples]


def fused_operators(path):
    """The operators that ONNX Runtime runs once it has optimized the model."""
    with tempfile.TemporaryDirectory() as folder:
        optimized = os.path.join(folder, "optimized.onnx")
        session(path, optimized)
        return [node.op_type for node in onnx.load(optimized).graph.node]


def time_ratio(path, other, feeds, rounds):
    """ONNX Runtime's time for one model over its time for another, interleaved."""

    def seconds(each):
        start = time.thread_time()
        each.run(None, feeds)
        return time.thread_time() - start

    first, second = session(path, batch=1), session(other, batch=1)
    return statistics.median(seconds(first) / seconds(second) for _ in range(rounds))


def compiled_by_openvino(path, feeds):
    import openvino as ov

    core = ov.Core()
    model = core.read_model(path)
    model.reshape({name: list(array.shape) for name, array in feeds.items()})
    config = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    return core.compile_model(model, "CPU", config)


def openvino_each(path, samples):
    compiled = compiled_by_openvino(path, samples[0])
    return [[output.copy() for output in compiled(feeds).to_tuple()] for feeds in samples]


def openvino_convolution_types(path, feeds):
    layers = compiled_by_openvino(path, feeds).get_runtime_model().get_ordered_ops()
    facts = [layer.get_rt_info() for layer in layers]
    convolutions = [each for each in facts if each["layerType"].astype(str) == "Convolution"]
    return [each["runtimePrecision"].astype(str) for each in convolutions]


def quantize(path, output, samples, form, activations):
    """With ONNX Runtime's own quantizer, and weights that cannot saturate."""
    from onnxruntime import quantization as q

    class Reader(q.CalibrationDataReader):
        left = iter(samples)

        def get_next(self):
            return next(self.left, None)

    q.quantize_static(
        path,
        output,
        Reader(),
        quant_format=q.QuantFormat[form],
        per_channel=True,
        reduce_range=True,
        activation_type=q.QuantType[activations],
    )


def attempt(name, *arguments):
    try:
        return globals()[name](*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as jobs, open(sys.argv[2], "wb") as results:
        pickle.dump([attempt(*job) for job in pickle.load(jobs)], results)
