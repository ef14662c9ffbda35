"""Writes what the peers need to run a network, with its inputs and its float64 result."""

import random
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

CALIBRATION_BATCHES = 8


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
    if network.kind.endswith("-text"):
        texts = samples.CAPTIONS[seed:] + samples.CAPTIONS[:seed]
        return {"ids": oracle.ids(texts[: network.batch])}
    if network.kind == "minilm":
        text = samples.sentences(1 + seed, network.tokens)[seed:]
        return {
            "ids": oracle.tokenizer(
                text, truncation=True, max_length=network.tokens, return_tensors="pt"
            ).input_ids
        }
    if network.kind == "minilm-mixed":
        lengths = random.Random(seed).choices(range(2, 60), k=32 if seed else network.batch)
        texts = [samples.sentences(1 + i, words)[i] for i, words in enumerate(lengths)]
        options = {"padding": True, "truncation": True, "max_length": 128, "return_tensors": "pt"}
        return {"ids": oracle.tokenizer(texts, **options).input_ids}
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
    fixed = network.kind != "minilm-mixed"
    module, exported = modules.load(network), folder / "f32.onnx"
    example = tuple(batches[0].values())
    axes = None if fixed else ({0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO},)
    torch.onnx.export(
        module,
        example,
        exported,
        input_names=list(inputs),
        dynamic_shapes=axes,
        external_data=False,
        verbose=False,
    )
    with torch.no_grad():
        converted = openvino.convert_model(torch.export.export(module, example, dynamic_shapes=axes))
        converted.reshape(
            {
                port: list(x.shape) if fixed else [-1, -1]
                for port, x in zip(converted.inputs, example, strict=True)
            }
        )
        for port, name in zip(converted.inputs, inputs, strict=True):
            port.get_tensor().set_names({name})
        openvino.save_model(converted, folder / "f32-PyTorch.xml", compress_to_fp16=False)
        doubles = [value.double() if value.is_floating_point() else value for value in example]
        np.save(folder / "expected.npy", module.double()(*doubles).numpy())

    # ONNX Runtime's integer convolution is slower than its float one.
    quantize_dynamic(exported, folder / "int8.onnx", ["MatMul", "Gemm"], weight_type=QuantType.QInt8)
    openvino.save_model(openvino.convert_model(exported), folder / "f32-ONNX.xml", compress_to_fp16=False)
    for route in ("ONNX", "PyTorch"):
        quantised = nncf.quantize(
            openvino.Core().read_model(folder / f"f32-{route}.xml"),
            nncf.Dataset(calibration),
            subset_size=len(calibration),
            model_type=nncf.ModelType.TRANSFORMER,
        )
        openvino.save_model(quantised, folder / f"int8-{route}.xml", compress_to_fp16=False)
