"""Runs in PyTorch's environment, for test_from_torch.py: the name of a function here."""

import sys

import numpy as np
import torch

import octavo


def assert_close(model, feed, expected, least):
    actual, wanted = octavo.Session(model).run(feed)[0], expected.detach().numpy()
    assert actual.shape == wanted.shape
    assert 10 * np.log10(np.sum(wanted**2) / np.sum((actual - wanted) ** 2)) > least


def refusal(call):
    try:
        call()
    except octavo.Error as error:
        return str(error)
    raise AssertionError("nothing was refused")


def classifier(module, excluded):
    images = torch.randn(12, 3, 64, 64)
    for _ in range(30):
        module(images)  # Gives the batch norms their statistics.
    model = octavo.from_torch(module, images[:1])
    assert module.training
    assert_close(model, images, module.eval()(images), 70)
    loader = torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(images, torch.arange(12)), batch_size=5
    )
    int8 = octavo.quantize_model(model, loader, excluded_sym_names=excluded)
    assert_close(int8, images, module(images), 10)
    layers = {name for name, each in module.named_modules() if isinstance(each, torch.nn.Conv2d)}
    kept = {origin for node in int8.nodes() if node.op == "Convolution" for origin in node.origins}
    inside = {name for name in layers if name.startswith(excluded + ".")}
    assert inside and inside <= kept and len(kept & layers) < len(layers) / 2, kept
    assert min(inside) in str(int8.report)


def torchvision_resnet():
    import torchvision

    classifier(torchvision.models.resnet18(), "layer1.0")


def timm_mobilenet():
    import timm

    classifier(timm.create_model("mobilenetv3_small_050"), "blocks.1")


def transformers_bert():
    import datasets
    import transformers

    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    module = transformers.BertModel(
        transformers.BertConfig(vocab_size=99, num_hidden_layers=2, **sizes)
    ).eval()

    def feed(batch, length):
        mask = torch.ones(batch, length, dtype=torch.int64)
        return {"input_ids": torch.randint(99, (batch, length)), "attention_mask": mask}

    model = octavo.from_torch(
        module, feed(2, 7), dynamic_axes={name: {1: "sequence"} for name in feed(1, 1)}
    )
    assert [value.name for value in model.outputs] == ["last_hidden_state", "pooler_output"]
    rows = [
        {key: x[0].tolist() for key, x in feed(1, 5 + i).items()} | {"id": str(i)}
        for i in range(16)
    ]
    int8 = octavo.quantize_model(model, datasets.Dataset.from_list(rows))
    other = feed(3, 20)
    other["attention_mask"][1, 12:] = 0
    assert_close(model, other, module(**other)[0], 80)
    other = feed(3, 20)
    assert_close(int8, other, module(**other)[0], 30)
    assert "attention" in {node.op for node in int8.nodes()}


def faults():
    class Baked(torch.nn.Module):
        def forward(self, x):
            return x * float(x.sum())

    assert "on a larger batch" in refusal(lambda: octavo.from_torch(Baked(), torch.ones(1, 3)))
    assert "no axis 2" in refusal(
        lambda: octavo.from_torch(torch.nn.ReLU(), torch.ones(1, 3), dynamic_axes={"input": [2]})
    )
    assert "not str" in refusal(lambda: octavo.from_torch("resnet18", torch.ones(1)))


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]]()
