"""Fixtures for the live checks: the built tools and real photographs.

MMT_BUILD names the build directory (default: build).
tools/train, tools/bench and tests/fixtures can be imported.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MMT_BUILD", ROOT / "build")).resolve()
sys.path += [str(ROOT / "tools/train"), str(ROOT / "tools/bench"), str(ROOT / "tests/fixtures")]
from accuracy import relative_error  # noqa: E402

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Name, scikit-image's file, and the part of it that is kept (None: the file as it is).
PHOTOS = [
    ("astronaut.png", "astronaut.png", None),
    ("cat.png", "chelsea.png", None),
    ("coffee.png", "coffee.png", None),
    ("rocket.jpg", "rocket.jpg", None),
    ("galaxies.jpg", "hubble_deep_field.jpg", None),
    ("grey.png", "camera.png", None),
    ("wide.jpg", "motorcycle_left.png", (0, 130, 741, 401)),
    ("tall.jpg", "astronaut.png", (110, 0, 341, 511)),
    ("tall.png", "rocket.jpg", (240, 0, 407, 427)),
    ("odd.jpg", "coffee.png", (133, 11, 490, 370)),
    ("small.png", "chelsea.png", (130, 70, 261, 167)),
]


def lowest_cosine(actual, expected):
    norms = np.linalg.norm(actual, axis=-1) * np.linalg.norm(expected, axis=-1)
    return float(np.min(np.sum(actual * expected, axis=-1) / norms))


def f32_bound(pytorch_float32, expected):
    return max(1e-5, 3 * relative_error(pytorch_float32, expected))


def onnx_int8(model, example, folder):
    """The model in ONNX Runtime's dynamic int8, as a function of tensors shaped like the example's."""
    import onnxruntime.quantization
    import torch

    torch.onnx.export(model, example, folder / "f32.onnx", dynamo=False)
    onnxruntime.quantization.quantize_dynamic(
        folder / "f32.onnx", folder / "i8.onnx", op_types_to_quantize=["MatMul"]
    )
    session = onnxruntime.InferenceSession(folder / "i8.onnx")
    names = [port.name for port in session.get_inputs()]
    return lambda *inputs: session.run(
        None, {name: x.numpy() for name, x in zip(names, inputs, strict=True)}
    )[0]


def write_manifest(path, rows):
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    return path


def train(family, data, folder, options):
    command = [sys.executable, ROOT / "tools/train/train.py", family, data, "-o", folder, *options.split()]
    subprocess.run(command, check=True)


def read_vocabulary(folder):
    return {token: index for index, token in enumerate((folder / "vocab.txt").read_text().splitlines())}


class Cli:
    """Runs the built tools. Arguments may be paths or numbers."""

    def call(self, tool, *arguments):
        command = [BUILD / "bin" / tool, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)

    def run(self, tool, *arguments):
        """The standard output of a call that must succeed."""
        result = self.call(tool, *arguments)
        assert result.returncode == 0, f"{' '.join(map(str, result.args))}\n{result.stderr}"
        return result.stdout

    def embed(self, *arguments):
        """[items, dim]"""
        lines = self.run("mmt-embed", "--format", "text", *arguments).splitlines()
        return np.array([line.split() for line in lines], dtype=np.float32)

    def predict(self, *arguments):
        """The JSON objects that mmt-predict prints."""
        lines = self.run("mmt-predict", "--format", "json", *arguments).splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture(scope="session")
def cli():
    return Cli()


@pytest.fixture(params=["avx512", "avx2", "neon", "generic", "blas"])
def backend(request):
    """Each back end that this CPU has. `generic` and `blas` are never skipped."""
    flag = {"avx512": "avx512vl", "avx2": "avx2", "neon": "asimd"}.get(request.param)
    if flag and flag not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this CPU has no {request.param}")
    return request.param


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Paths of JPEG and PNG photographs: square, wide, tall, odd, small and grey."""
    folder = tmp_path_factory.mktemp("photos")
    for name, source, box in PHOTOS:
        original = Path(skimage.data.data_dir) / source
        if box is None:
            (folder / name).write_bytes(original.read_bytes())
        else:
            Image.open(original).crop(box).save(folder / name)
    return [folder / name for name, _, _ in PHOTOS]


MEASURED = []


@pytest.fixture
def report(request):
    """Takes a line for the run's summary, such as the worst error that a test saw."""
    return lambda line: MEASURED.append(f"{request.node.name}: {line}")


def pytest_terminal_summary(terminalreporter):
    for line in MEASURED:
        terminalreporter.write_line(line)
