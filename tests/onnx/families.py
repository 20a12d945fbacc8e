"""Exports small models of each family from PyTorch into the folder that is named, with ONNX Runtime's outputs.

Each goes through both exporters with sizes that vary, and has data of two shapes. Some are also exported at other
opsets, in float16, and through ONNX Runtime's dynamic quantiser.
"""

import copy
import logging
import shutil
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import torch
import torchvision
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import nn
from torchvision.models import mobilenetv3

from bench.onnx.cases import complete, is_complete

# Outputs are of the order of 1. A quantised activation that lies on a boundary may round either way.
TOLERANCES = {"half": 2e-2, "quantised": 2e-2}
TOLERANCE = 1e-4


@dataclass
class Family:
    network: nn.Module
    input_sets: list[list[torch.Tensor]]  # the first is the exporter's example
    varying: list[dict[int, str]]  # for each input, the names of the axes that vary


def settled(network: nn.Module, example: torch.Tensor) -> nn.Module:
    """Gives the norms the statistics of a batch, as those of a new network let its outputs vanish."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum, layer.eps = 1.0, 0.1
    with torch.no_grad():
        network.train()(example)
    return network.eval()


def on_images(network: nn.Module, size: int = 32, other: tuple[int, int] | None = None) -> Family:
    """`other` is a second height and width, for a network that takes any."""
    sets = [[torch.randn(2, 3, size, size)], [torch.randn(1, 3, *(other or (size, size)))]]
    varying = {0: "batch", 2: "height", 3: "width"} if other else {0: "batch"}
    return Family(settled(network, torch.randn(8, 3, size, size)), sets, [varying])


def block(inputs: int, outputs: int, stride: int = 1, activation: type[nn.Module] = nn.ReLU) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), activation())


def resnet() -> Family:
    parts = torchvision.models.resnet
    shortcut = nn.Sequential(nn.Conv2d(16, 32, 1, 2, bias=False), nn.BatchNorm2d(32))
    stem = [nn.Conv2d(3, 16, 7, 2, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10)]
    return on_images(nn.Sequential(*stem, parts.BasicBlock(16, 16), parts.Bottleneck(16, 8, 2, shortcut), *head))


def mobilenet_v2() -> Family:
    network = torchvision.models.MobileNetV2(10, 0.5, [[1, 16, 1, 1], [6, 24, 2, 2]])
    network.classifier[1].reset_parameters()
    return on_images(network)


def mobilenet_v3() -> Family:
    stage = mobilenetv3.InvertedResidualConfig
    stages = [stage(16, 3, 16, 16, True, "RE", 2, 1, 1.0), stage(16, 5, 48, 16, True, "HS", 1, 1, 1.0)]
    network = mobilenetv3.MobileNetV3(stages, 32, 10)
    for layer in network.classifier[::3]:
        layer.reset_parameters()
    return on_images(network)


class Detector(nn.Module):
    """As YOLO does: two scales joined, boxes decoded against a grid, a threshold, and then suppression."""

    def __init__(self) -> None:
        super().__init__()
        self.fine, self.coarse = block(3, 16, 2, nn.SiLU), block(16, 16, 2, nn.SiLU)
        self.head = nn.Conv2d(48, 4 + 3, 1)

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        fine = self.fine(image)
        coarse = self.coarse(fine)
        pooled = torch.cat([coarse, nn.functional.max_pool2d(coarse, 5, 1, 2)], 1)
        raw = self.head(torch.cat([fine, nn.functional.interpolate(pooled, scale_factor=2.0)], 1))
        rows, columns = torch.meshgrid(torch.arange(raw.shape[2]), torch.arange(raw.shape[3]), indexing="ij")
        grid = torch.stack([columns, rows], -1).reshape(-1, 2)
        centre, size, classes = (4 * raw[0]).flatten(1).T.sigmoid().split([2, 2, 3], 1)
        boxes = torch.cat([grid + centre - 4 * size, grid + centre + 4 * size], 1)
        scores, labels = classes.max(1)
        likely = scores > 0.7
        boxes, scores, labels = boxes[likely], scores[likely], labels[likely]
        kept = torchvision.ops.nms(boxes + 100 * labels[:, None], scores, 0.3)
        return boxes[kept], scores[kept], labels[kept]


def detector() -> Family:
    sets = [[torch.randn(1, 3, 16, 16)] for _ in range(2)]
    return Family(settled(Detector(), torch.randn(1, 3, 16, 16)), sets, [{}])


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second, self.bottom = block(3, 8), block(8, 16), block(16, 16, activation=nn.LeakyReLU)
        self.up = nn.ConvTranspose2d(32, 8, 2, 2)
        self.last = nn.Sequential(nn.GroupNorm(4, 16), nn.Conv2d(16, 2, 3, padding=1, padding_mode="reflect"))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        first = self.first(image)
        second = self.second(nn.functional.max_pool2d(first, 2))
        bottom = self.bottom(nn.functional.avg_pool2d(second, 2))
        wider = nn.functional.interpolate(bottom, size=second.shape[2:], mode="bilinear", align_corners=True)
        return self.last(torch.cat([first, self.up(torch.cat([second, wider], 1))], 1)).softmax(1)


def unet() -> Family:
    return on_images(UNet(), 16, (22, 12))


class SuperResolution(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = [nn.Conv2d(3, 16, 5, padding=2), nn.InstanceNorm2d(16, affine=True), nn.PReLU(16)]
        self.detail = nn.Sequential(*layers, nn.Conv2d(16, 27, 3, padding=1), nn.PixelShuffle(3))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.detail(image) + nn.functional.interpolate(image, scale_factor=3.0, mode="bicubic")


def super_resolution() -> Family:
    return on_images(SuperResolution(), 8, (9, 14))


class FirstOutput(nn.Module):
    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        return (self.inner(x) if mask is None else self.inner(input_ids=x, attention_mask=mask))[0]


class WithPositions(FirstOutput):
    """Gives each row positions of its own, without which the model that is exported at opset 23 is not valid."""

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.inner(input_ids=x, attention_mask=mask, position_ids=mask.cumsum(1) - 1)[0]


SIZES = dict(hidden_size=32, num_hidden_layers=2, num_attention_heads=4, intermediate_size=64, initializer_range=0.1)


def vit() -> Family:
    config = transformers.ViTConfig(**SIZES, image_size=32, patch_size=8, num_labels=10)
    return on_images(FirstOutput(transformers.ViTForImageClassification(config)))


def on_tokens(network: nn.Module, wrapper: type[FirstOutput] = FirstOutput) -> Family:
    """Every row but the first ends in padding."""
    sets = [
        [torch.randint(100, (batch, length)), (torch.arange(length) < length - torch.arange(batch)[:, None]).long()]
        for batch, length in ((2, 7), (3, 12))
    ]
    return Family(wrapper(network).eval(), sets, [{0: "batch", 1: "sequence"}] * 2)


def bert() -> Family:
    return on_tokens(transformers.BertModel(transformers.BertConfig(**SIZES, vocab_size=100)))


def gpt2() -> Family:
    sizes = dict(n_embd=32, n_layer=2, n_head=4, n_positions=64, vocab_size=100, initializer_range=0.1)
    return on_tokens(transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, use_cache=False)))


def llama() -> Family:
    config = transformers.LlamaConfig(**SIZES, num_key_value_heads=2, vocab_size=100, use_cache=False)
    return on_tokens(transformers.LlamaForCausalLM(config), WithPositions)


# After the exporter comes an opset, or what is done to the model.
BOTH = ["dynamo", "script"]
VARIANTS = {
    resnet: [*BOTH, "script_11", "dynamo_half", "script_quantised"],
    mobilenet_v2: BOTH,
    mobilenet_v3: [*BOTH, "script_11"],
    detector: [*BOTH, "script_11"],
    unet: [*BOTH, "script_11"],
    super_resolution: BOTH,
    vit: [*BOTH, "dynamo_23"],
    bert: [*BOTH, "script_14", "dynamo_half", "script_quantised"],
    gpt2: [*BOTH, "script_quantised"],
    llama: [*BOTH, "dynamo_23", "dynamo_half"],
}


def export(family: Family, folder: Path, exporter: str, change: str) -> None:
    network, sets, path = copy.deepcopy(family.network), family.input_sets, folder / "model.onnx"
    if change == "half":
        network, sets = network.half(), [[x.half() if x.is_floating_point() else x for x in each] for each in sets]
    names = [f"input_{i}" for i in range(len(family.varying))]
    settings = {"dynamic_axes": dict(zip(names, family.varying, strict=True))}
    if exporter == "dynamo":
        settings = {"dynamic_shapes": tuple(family.varying), "verbose": False}
    if change.isdigit():
        settings["opset_version"] = int(change)
    torch.onnx.export(network, tuple(sets[0]), path, input_names=names, dynamo=exporter == "dynamo", **settings)
    if change == "quantised":
        quantize_dynamic(path, path, weight_type=QuantType.QInt8 if sets[0][0].ndim == 2 else QuantType.QUInt8)
    complete(folder, [[x.numpy() for x in each] for each in sets], TOLERANCES.get(change, TOLERANCE))


def main(root: Path) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for make, variants in VARIANTS.items():
        torch.manual_seed(0)
        family = make()
        for variant in variants:
            folder = root / f"{make.__name__}_{variant}"
            if not is_complete(folder):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                export(family, folder, *variant.partition("_")[::2])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
