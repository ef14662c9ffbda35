"""Sets each engine up on a network, at its best settings. A process imports only the engine that it runs."""

import ctypes
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from networks import Network
from race import Task


def read_inputs(network: Network) -> dict[str, Any]:
    return dict(np.load(network.folder / "inputs.npz"))


def openblas_kernel() -> str:
    name = ctypes.CDLL("libopenblas.so.0").openblas_get_corename
    name.restype = ctypes.c_char_p
    return str(name().decode())


def libmmt(
    model: Path, inputs: dict[str, Any], threads: int, precision: str = "f32", backend: str = "auto"
) -> Task:
    import mmt

    loaded = mmt.load(model, precision=precision, threads=threads, backend=backend)
    note = f"{openblas_kernel()} kernels" if backend == "blas" else ""
    return Task(lambda: loaded.embed(**inputs), note=note)


def libmmt_network(network: Network, threads: int, precision: str, backend: str) -> Task:
    inputs = {{"pixels": "images", "ids": "tokens"}[name]: x for name, x in read_inputs(network).items()}
    return libmmt(network.model, inputs, threads, precision, backend)


def pytorch(network: Network, threads: int) -> Task:
    import modules
    import torch

    torch.set_num_threads(threads)
    inputs = {name: torch.from_numpy(value) for name, value in read_inputs(network).items()}
    module = torch.inference_mode()(modules.load(network).forward)
    return Task(lambda: module(**inputs).numpy())


def ort_session(file: Path, threads: int) -> Any:  # noqa: ANN401
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def ort(network: Network, graph: Network, threads: int, precision: str) -> Task:
    """The inputs of `network` go through the export of `graph`, whose batch may be a part of theirs."""
    session, inputs = ort_session(graph.folder / f"{precision}.onnx", threads), read_inputs(network)
    starts = range(0, network.batch, graph.batch)
    parts = [{name: x[start : start + graph.batch] for name, x in inputs.items()} for start in starts]
    session.run(None, parts[0])  # it lays its memory out anew on the second run, which must not be timed
    return Task(lambda: [session.run(None, part)[0] for part in parts], np.concatenate)


def openvino(network: Network, threads: int, precision: str) -> Task:
    """Only f32 is forced. The others take OpenVINO's own float type for this CPU, which the note names."""
    import openvino

    config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    if precision == "f32":
        config["INFERENCE_PRECISION_HINT"] = "f32"
    file = network.folder / ("int8.xml" if precision == "int8" else "f32.onnx")
    compiled = openvino.Core().compile_model(file, "CPU", config)
    request, inputs = compiled.create_infer_request(), read_inputs(network)
    note = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name() if precision == "default" else ""
    return Task(lambda: request.infer(inputs, share_inputs=True, share_outputs=True)[0], note=note)


def execute(arguments: Sequence[object]) -> subprocess.CompletedProcess[str]:
    result = subprocess.run([str(word) for word in arguments], capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{' '.join(result.args)}\n{result.stderr}")
    return result


def command(*arguments: object, vectors: Path | None = None, weigh: bool = False) -> Task:
    """A program from start to exit. `vectors` is a .npy that it writes, and `weigh` asks for its peak memory.

    GNU time starts it for that: a child of this process would begin with this process's peak.
    """
    peak = int(execute(["time", "-f", "%M", *arguments]).stderr.split()[-1]) / 1024 if weigh else None
    return Task(lambda: execute(arguments), lambda _: np.load(vectors) if vectors else None, peak_mib=peak)


def reporting_command(key: str, *arguments: object) -> Task:
    """A program that times itself and prints the milliseconds under `key` of a JSON object."""
    return Task(lambda: json.loads(execute(arguments).stdout)[key], self_timed=True)
