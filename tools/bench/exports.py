"""Writes what the peers need to run a network, with its inputs and its float64 result."""

import tempfile
from pathlib import Path

import modules
import nncf
import numpy as np
import openvino
import samples
import torch
from networks import Network
from onnxruntime.quantization import QuantType, quantize_dynamic
from originals import Oracle
from torch import Tensor

CALIBRATION_BATCHES = 4


def own_inputs(network: Network, seed: int) -> dict[str, Tensor]:
    generator = torch.Generator().manual_seed(seed)
    ids = torch.randint(2, 1000, (network.batch, network.tokens), generator=generator)
    if network.kind == "text-classifier":
        return {"ids": ids}
    height, width = network.sizes.get("image_size", (224, 224))
    pictures = [samples.photograph(seed * network.batch + row) for row in range(network.batch)]
    return {
        "pixels": torch.from_numpy(np.stack([samples.to_pixels(p, (width, height)) for p in pictures])),
        "ids": ids,
    }


def pretrained_inputs(network: Network, oracle: Oracle, seed: int) -> dict[str, Tensor]:
    """Seed 0 gives what the end-to-end rows start from, so that one float64 result serves both."""
    if network.kind == "clip-text":
        texts = samples.CAPTIONS[seed:] + samples.CAPTIONS[:seed]
        return {"ids": oracle.ids(texts)}
    with tempfile.NamedTemporaryFile(suffix=".jpg") as file:
        samples.save(samples.photograph(seed), Path(file.name))
        inputs = oracle.inputs(file.name, samples.QUESTION if network.kind == "vilt-vqa" else None)
    return {{"pixel_values": "pixels", "input_ids": "ids"}[name]: value for name, value in inputs.items()}


def make_inputs(network: Network) -> list[dict[str, Tensor]]:
    """The batch that is timed, then others to calibrate on."""
    seeds = range(1 + CALIBRATION_BATCHES)
    if network.kind in modules.OWN_FAMILIES:
        return [own_inputs(network, seed) for seed in seeds]
    oracle = Oracle(network.model, torch.float32)
    return [pretrained_inputs(network, oracle, seed) for seed in seeds]


def write_network(network: Network, folder: Path) -> None:
    batches = make_inputs(network)
    inputs, *calibration = [{name: value.numpy() for name, value in batch.items()} for batch in batches]
    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)

    # Fixed shapes let the peers fold the most.
    module, exported = modules.load(network), folder / "f32.onnx"
    example = tuple(batches[0].values())
    torch.onnx.export(module, example, exported, input_names=list(inputs), external_data=False, verbose=False)
    with torch.no_grad():
        doubles = [value.double() if value.is_floating_point() else value for value in example]
        np.save(folder / "expected.npy", module.double()(*doubles).numpy())

    # ONNX Runtime's integer convolution is slower than its float one.
    quantize_dynamic(exported, folder / "int8.onnx", ["MatMul", "Gemm"], weight_type=QuantType.QInt8)
    quantised = nncf.quantize(
        openvino.Core().read_model(exported),
        nncf.Dataset(calibration),
        subset_size=len(calibration),
        model_type=nncf.ModelType.TRANSFORMER,
    )
    openvino.save_model(quantised, folder / "int8.xml", compress_to_fp16=False)
