"""Runs in the peers' environment: write_encoders.py FOLDER.

Writes tiny random encoders as PyTorch exports them, and as ONNX Runtime optimizes and quantizes
those. Beside each lie feeds of other sizes than it was traced with, and the writer's own result.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import torch
import transformers as hf
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model

HEADS, WIDTH = 2, 32
LAYERS = {"num_hidden_layers": 2, "num_attention_heads": HEADS, "hidden_size": WIDTH}
TEXT = {"vocab_size": 50, "intermediate_size": 48, **LAYERS}
SPEECH = {"num_mel_bins": 8, "max_source_positions": 12, "encoder_ffn_dim": 48, **LAYERS}
# With the optimizer's name for the family.
ENCODERS = {
    "bert": (hf.BertModel, TEXT, "bert"),
    "roberta": (hf.RobertaModel, TEXT, "bert"),
    "mpnet": (hf.MPNetModel, TEXT, None),
    "t5": (hf.T5EncoderModel, {"vocab_size": 50, "d_kv": 16, "d_ff": 48, **LAYERS}, "t5"),
    "whisper": (hf.models.whisper.modeling_whisper.WhisperEncoder, SPEECH, "bart"),
    "vit": (
        hf.ViTModel,
        {"image_size": 16, "patch_size": 4, "intermediate_size": 48, **LAYERS},
        "vit",
    ),
}


class LastHiddenState(torch.nn.Module):
    def __init__(self, encoder):
        super().__init__()
        self.encoder = encoder

    def forward(self, *inputs):
        return self.encoder(*inputs).last_hidden_state


def feeds_for(name, batch, length):
    if name == "vit":
        return {"pixel_values": torch.randn(batch, 3, 16, 16)}
    if name == "whisper":
        return {"input_features": torch.randn(batch, 8, 24)}
    mask = torch.arange(length) < length - 2 * torch.arange(batch)[:, None]
    ids = torch.where(mask, torch.randint(2, 50, (batch, length)), 1)
    return {"input_ids": ids, "attention_mask": mask.long()}


def write_export(name, attention, path):
    kind, sizes, _ = ENCODERS[name]
    module = LastHiddenState(kind(kind.config_class(**sizes, attn_implementation=attention))).eval()
    for parameter in module.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    traced = feeds_for(name, 2, 6)
    axes = {0: "batch", 1: "tokens"} if "input_ids" in traced else {0: "batch"}
    torch.onnx.export(
        module,
        tuple(traced.values()),
        path,
        input_names=list(traced),
        dynamic_axes=dict.fromkeys(traced, axes),
        opset_version=17,
        dynamo=False,
    )
    feeds = {key: value.numpy() for key, value in feeds_for(name, 3, 9).items()}
    expected = module(*map(torch.from_numpy, feeds.values())).numpy()
    np.savez(path.with_suffix(".npz"), expected=expected, **feeds)
    return feeds


def record(path, feeds):
    session = ort.InferenceSession(path)
    types = {"tensor(int32)": np.int32, "tensor(int64)": np.int64, "tensor(float)": np.float32}
    given = {port.name: feeds[port.name].astype(types[port.type]) for port in session.get_inputs()}
    np.savez(path.with_suffix(".npz"), expected=session.run(None, given)[0], **feeds)


def write_quantized(source, feeds):
    path = source.with_stem(f"{source.stem}-dynamic")
    # Its own sums saturate with the full range on a CPU without VNNI.
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(source, path, per_channel=True, reduce_range=True, extra_options=options)
    record(path, feeds)


def main(folder):
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    for name, (kind, _, family) in ENCODERS.items():
        if kind._supports_sdpa:
            write_export(name, "sdpa", folder / f"{name}-sdpa.onnx")
        path, fused = folder / f"{name}-eager.onnx", folder / f"{name}-fused.onnx"
        feeds = write_export(name, "eager", path)
        if family:
            optimize_model(str(path), family, HEADS, WIDTH, opt_level=0).save_model_to_file(
                str(fused)
            )
            record(fused, feeds)
        if name in ("bert", "whisper", "vit"):
            write_quantized(path, feeds)
            write_quantized(fused, feeds)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
