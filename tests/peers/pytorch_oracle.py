"""Runs in PyTorch's own environment, and answers pickled calls from test_pytorch_affine.py."""

import pickle
import sys
import warnings

import numpy as np
import torch
from torch.ao import quantization


def describe():
    return str(torch.__version__), torch.backends.cpu.get_cpu_capability()


def call(name, *arguments):
    return getattr(torch.ops.aten, name)(*arguments)


def round_trip(name, x, *arguments):
    *params, dtype = arguments
    quantized = getattr(torch, name)(x, *params, getattr(torch, dtype))
    return quantized.int_repr(), quantized.dequantize()


def autograd(name, grad, leaves, *arguments):
    leaves = [leaf.requires_grad_() for leaf in leaves]
    result = getattr(torch, name)(*leaves, *arguments)
    return result.detach(), *torch.autograd.grad(result, leaves, grad)


def resolved(options):
    named = {key: getattr(torch, options[key]) for key in ("dtype", "qscheme") if key in options}
    return {**options, **named}


def observe(kind, options, batches):
    observer = getattr(quantization, kind)(**resolved(options))
    for batch in batches:
        observer(batch)
    return observer.calculate_qparams()


def fake_quantize_module(kind, options, steps):
    module = quantization.FakeQuantize(getattr(quantization, kind), **resolved(options))
    results = []
    for observing, faking, batch in steps:
        module.enable_observer(observing)
        module.enable_fake_quant(faking)
        results.append(module(batch))
    return results


def batch_norm(name, x, scale, zero_point, dtype, *arguments):
    quantized = torch.quantize_per_tensor(x, scale, zero_point, getattr(torch, dtype))
    return getattr(torch.ops.quantized, name)(quantized, *arguments).int_repr()


def preset(name, batches):
    made = getattr(quantization, name)()
    results = [made(batch) for batch in batches]
    return results[-1], *made.calculate_qparams()


def learn(kind, options, first, second, grad):
    from torch.ao.quantization._learnable_fake_quantize import _LearnableFakeQuantize

    module = _LearnableFakeQuantize(getattr(quantization, kind), **resolved(options))
    module.enable_static_estimate()
    estimated = module(first).detach()
    module.enable_param_learning()
    result = module(second.requires_grad_())
    leaves = [second, module.scale, module.zero_point]
    return estimated, result.detach(), *torch.autograd.grad(result, leaves, grad)


def converted(value, kind, convert):
    if isinstance(value, list | tuple):
        return [converted(item, kind, convert) for item in value]
    return convert(value) if isinstance(value, kind) else value


def main():
    warnings.simplefilter("ignore")
    while sys.stdin.buffer.peek(1):
        name, arguments = pickle.load(sys.stdin.buffer)
        try:
            result = globals()[name](*converted(arguments, np.ndarray, torch.tensor))
            answer = converted(result, torch.Tensor, torch.Tensor.numpy)
        except Exception as error:
            answer = RuntimeError(f"PyTorch raised {error!r}")
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
