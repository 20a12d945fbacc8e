"""Fetches and exports the full-size models, each as a case. It leaves alone those that are there already."""

import argparse
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx

from .cases import Array, complete, is_complete

TOLERANCE = 1e-3
TOKENS = 128

InputSets = list[list[Array]]


def image() -> Array:
    return np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)


def tokens(batch: int, length: int) -> list[Array]:
    """BERT's three inputs. Every row but the first ends in padding."""
    ids = np.random.default_rng(0).integers(1000, 30000, (batch, length))
    mask = np.arange(length) < length - 3 * np.arange(batch)[:, None]
    return [ids * mask, mask.astype(np.int64), np.zeros_like(ids)]


def export_classifier(folder: Path, network: object) -> InputSets:
    """With PyTorch's default exporter and its default settings."""
    import torch

    assert isinstance(network, torch.nn.Module)
    torch.onnx.export(network.eval(), (torch.from_numpy(image()),), folder / "model.onnx", verbose=False)
    return [[image()]]


def minilm(folder: Path) -> InputSets:
    (folder / "model.onnx").symlink_to(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    return [tokens(1, TOKENS), tokens(3, 17)]


def resnet50(folder: Path) -> InputSets:
    import timm

    return export_classifier(folder, timm.create_model("resnet50.a1_in1k", pretrained=True))


def resnet18(folder: Path) -> InputSets:
    """Also in ncnn's format, as that project's own converter writes it."""
    import pnnx
    import timm

    inputs = export_classifier(folder, timm.create_model("resnet18.a1_in1k", pretrained=True))
    (folder / "ncnn").mkdir()
    onnx.save(onnx.load(folder / "model.onnx"), folder / "ncnn/model.onnx")  # in one file
    subprocess.run([pnnx.EXEC_PATH, "model.onnx", "fp16=0"], cwd=folder / "ncnn", check=True, capture_output=True)
    return inputs


def mobilenet_v2(folder: Path) -> InputSets:
    """Its weights are random. Its norms take their statistics from a batch, or its outputs would vanish."""
    import torch
    import torchvision

    torch.manual_seed(0)
    network = torchvision.models.mobilenet_v2()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.randn(2, 3, 224, 224))
    return export_classifier(folder, network)


def vit(folder: Path) -> InputSets:
    import transformers

    return export_classifier(
        folder, transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    )


# Each writes model.onnx in a folder, and gives inputs for it.
EXPORTS: dict[str, Callable[[Path], InputSets]] = {
    make.__name__: make for make in (minilm, resnet50, mobilenet_v2, vit, resnet18)
}


def export(root: Path, name: str) -> Path:
    folder = root / name
    if not is_complete(folder):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        complete(folder, EXPORTS[name](folder), TOLERANCE)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.onnx.export", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="MODEL", help=f"some of {', '.join(EXPORTS)} (default: all)")
    options = parser.parse_args()
    for name in options.names or EXPORTS:
        if name not in EXPORTS:
            parser.error(f"there is no model '{name}'")
        export(options.folder.resolve(), name)


if __name__ == "__main__":
    main()
