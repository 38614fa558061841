"""python -m benchmark.export_transformer REPOSITORY TASK FOLDER: saves a hub's model as ONNX."""

import sys
from pathlib import Path

import torch
import transformers

CLASSES = {
    "text class": transformers.AutoModelForSequenceClassification,
    "photo embedding": transformers.AutoModel,
    "photo class": transformers.AutoModelForImageClassification,
}


class Positional(torch.nn.Module):  # type: ignore[misc]
    """Takes its inputs in order, and gives one tensor, as the exporter wants."""

    def __init__(self, network: torch.nn.Module, names: list[str]) -> None:
        super().__init__()
        self.network = network
        self.names = names

    def forward(self, *values: torch.Tensor) -> torch.Tensor:
        return self.network(**dict(zip(self.names, values, strict=True)))[0]


def main(repository: str, task: str, folder: str) -> None:
    axes = {0: "batch"}
    example = {"pixel_values": torch.zeros(2, 3, 224, 224)}
    if task.startswith("text"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
        tokenizer.backend_tokenizer.save(f"{folder}/tokenizer.json")
        # Without padding in the example, the trace would leave the mask out.
        example = dict(tokenizer(["One", "One and two"], padding=True, return_tensors="pt"))
        axes[1] = "tokens"
    network = CLASSES[task].from_pretrained(repository, attn_implementation="eager")
    unfinished = Path(folder, "model.part")
    torch.onnx.export(
        Positional(network, list(example)).eval(),
        tuple(example.values()),
        str(unfinished),
        input_names=list(example),
        output_names=["output"],
        dynamic_axes={"output": {0: "batch"}, **dict.fromkeys(example, axes)},
        opset_version=17,
        dynamo=False,
    )
    unfinished.rename(unfinished.with_suffix(".onnx"))


if __name__ == "__main__":
    main(*sys.argv[1:])
