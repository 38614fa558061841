"""PyTorch modules, through PyTorch's own exporter."""

from __future__ import annotations

import contextlib
import inspect
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from octavo._arrays import as_array
from octavo._core import Error
from octavo._model import Model, load
from octavo._session import Session
from octavo._torch_names import SOURCE_KEY, name_after_modules

#: The error that float32 rounding explains, as a share of an output's norm.
_TOLERANCE = 2e-3
_OPSET = 17

DynamicAxes = Mapping[str, Mapping[int, str] | Iterable[int]] | None


def _flatten(result: Any, name: str = "") -> dict[str, Any]:
    """The tensors of a module's result, by their keys or places."""
    if hasattr(result, "detach"):
        return {name or "output": result}
    parts: Iterable[tuple[str, Any]] = ()
    if isinstance(result, Mapping) or hasattr(result, "_asdict"):
        fields = result if isinstance(result, Mapping) else result._asdict()
        parts = ((f"{name}.{key}".lstrip("."), part) for key, part in fields.items())
    elif isinstance(result, list | tuple):
        parts = ((f"{name or 'output'}_{i}", part) for i, part in enumerate(result))
    return {key: tensor for inner, part in parts for key, tensor in _flatten(part, inner).items()}


class _Call:
    """A module with example arguments, of which the tensors become the model's inputs."""

    def __init__(self, module: Any, examples: Any) -> None:
        import torch

        self.module = module
        self._by_keyword = isinstance(examples, Mapping)
        if not self._by_keyword:
            examples = list(examples) if isinstance(examples, list | tuple) else [examples]
            parameters = inspect.signature(module.forward).parameters.values()
            names = [
                p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
            ]
            names += [f"input_{i}" for i in range(len(names), len(examples))]
            examples = dict(zip(names, examples, strict=False))
        self._arguments = {
            name: torch.tensor(value) if isinstance(value, np.ndarray) else value
            for name, value in examples.items()
        }
        self.inputs = {name: x for name, x in self._arguments.items() if torch.is_tensor(x)}
        if not self.inputs:
            raise Error("example_inputs is a tensor, a tuple of them, or {keyword: tensor}")
        first = next(iter(self.inputs.values())).shape[:1]
        self.batched = [name for name, x in self.inputs.items() if x.ndim and x.shape[:1] == first]

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        arguments = self._arguments | dict(inputs)
        result = self.module(**arguments) if self._by_keyword else self.module(*arguments.values())
        # A name may not be both an input's and an output's.
        return {name + "_output" * (name in self.inputs): y for name, y in _flatten(result).items()}


@contextlib.contextmanager
def _evaluating(module: Any) -> Iterator[None]:
    import torch

    modes = [(each, each.training) for each in module.modules()]
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for each, training in modes:
            each.training = training


def _open_axes(call: _Call, requested: DynamicAxes) -> dict[str, dict[int, str]]:
    axes = {name: {0: "batch"} for name in call.batched}
    for name, some in (requested or {}).items():
        if name not in call.inputs:
            raise Error(f"dynamic_axes names {name!r}, but the inputs are {', '.join(call.inputs)}")
        for axis in some:
            rank = call.inputs[name].ndim
            if not -rank <= axis < rank:
                raise Error(f"the input {name!r} has no axis {axis}")
            label = some[axis] if isinstance(some, Mapping) else f"{name}_{axis % rank}"
            axes.setdefault(name, {})[axis % rank] = label
    return axes


def _export(call: _Call, outputs: list[str], axes: dict[str, dict[int, str]], path: Path) -> None:
    import onnx
    import torch

    class Wrapper(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.root = call.module

        def forward(self, *tensors: Any) -> tuple[Any, ...]:
            return tuple(call(dict(zip(call.inputs, tensors, strict=True))).values())

    with warnings.catch_warnings():
        # What the tracer warns of, the check against the module finds.
        warnings.simplefilter("ignore")
        try:
            torch.onnx.export(
                Wrapper().eval(),
                tuple(call.inputs.values()),
                str(path),
                input_names=list(call.inputs),
                output_names=outputs,
                dynamic_axes=axes,
                opset_version=_OPSET,
                # Folding would take a batch norm's name away with it.
                do_constant_folding=False,
                dynamo=False,
            )
        except RuntimeError as error:
            cause = str(error).strip().partition("\n")[0]
            raise Error(f"PyTorch cannot export {type(call.module).__name__}: {cause}") from error
    proto = onnx.load(path, load_external_data=False)
    name_after_modules(proto.graph, [name for name, _ in call.module.named_modules() if name])
    for value in proto.graph.output:
        value.type.tensor_type.ClearField("shape")
    onnx.save(proto, path)


def _check(model: Model, inputs: Mapping[str, Any], expected: Mapping[str, Any], case: str) -> None:
    try:
        actual = Session(model).run_named(
            {value.name: inputs[value.name] for value in model.inputs}
        )
    except Error as error:
        raise Error(f"the exported model fails {case}: {error}") from None
    for name, tensor in expected.items():
        got, wanted = actual[name].astype(np.float64), as_array(tensor).astype(np.float64)
        fault = f"the exported model differs from the module {case}: the output {name!r}"
        if got.shape != wanted.shape:
            raise Error(f"{fault} has the shape {got.shape}, not {wanted.shape}")
        finite = np.isfinite(wanted)
        error_norm, norm = (
            np.linalg.norm(each[finite]) for each in (got - np.nan_to_num(wanted), wanted)
        )
        if not error_norm <= _TOLERANCE * norm + 1e-6:
            raise Error(f"{fault} is off by {error_norm / max(norm, 1e-30):.2%}")


def from_torch(
    module: Any, example_inputs: Any, *, dynamic_axes: DynamicAxes = None, open_batch: bool = True
) -> Model:
    """Exports a module in evaluation mode, and checks the result against it.

    example_inputs: a tensor, a tuple of arguments, or {keyword: argument}. The tensors become
        inputs under their parameters' names.
    dynamic_axes: further axes to leave open: {input: [axis]} or {input: {axis: name}}.
    open_batch: the first axis stays open, which is checked on a larger batch. False fixes it.

    Nodes are named after their modules, so exclusions and the report use those names.
    """
    try:
        import onnx  # noqa: F401
        import torch
    except ImportError as error:
        raise Error(f"from_torch needs {error.name}: pip install 'octavo[torch]'") from None
    if not isinstance(module, torch.nn.Module):
        raise Error(f"from_torch takes a torch.nn.Module, not {type(module).__name__}")
    call = _Call(module, example_inputs)
    if not open_batch:
        call.batched = []
    with _evaluating(module), tempfile.TemporaryDirectory() as folder:
        expected = call(call.inputs)
        if not expected:
            raise Error(f"{type(module).__name__} returns no tensor")
        path = Path(folder, "module.onnx")
        _export(call, list(expected), _open_axes(call, dynamic_axes), path)
        model = load(path).with_metadata(SOURCE_KEY, "true")
        _check(model, call.inputs, expected, "on the example")
        if call.batched:
            larger = call.inputs | {
                name: torch.cat([call.inputs[name], call.inputs[name][:1]]) for name in call.batched
            }
            case = "on a larger batch, which open_batch=False rules out"
            try:
                expected = call(larger)
            except (RuntimeError, AssertionError, ValueError) as error:
                raise Error(f"the module fails {case}: {error}") from error
            _check(model, larger, expected, case)
    return model
