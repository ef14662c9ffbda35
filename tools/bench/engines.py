"""Sets each engine up on a network, at its best settings. A process imports only the engine that it runs."""

import ctypes
import json
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from networks import Network
from race import Task

SORTED_BATCH = 16
EVICTED_BYTES = 256 << 20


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


def in_parts(network: Network, size: int, run: Callable[[dict[str, Any]], Any]) -> Task:
    """Texts of mixed lengths are sorted, and each part is padded to its longest. That is not timed."""
    inputs, order = read_inputs(network), np.arange(network.batch)
    mixed = network.kind == "minilm-mixed"
    if mixed:
        size, order = SORTED_BATCH, np.argsort(np.count_nonzero(inputs["ids"], axis=1))
    parts = [{name: x[order[i : i + size]] for name, x in inputs.items()} for i in range(0, len(order), size)]
    if mixed:
        parts = [{"ids": part["ids"][:, : np.count_nonzero(part["ids"][-1])].copy()} for part in parts]
    for part in parts:  # ORT lays its memory out anew on the second run, which must not be timed
        run(part)
    return Task(lambda: [run(part) for part in parts], lambda rows: np.concatenate(rows)[np.argsort(order)])


def ort(network: Network, graph: Network, threads: int, precision: str) -> Task:
    """The inputs of `network` go through the export of `graph`, whose batch may be a part of theirs."""
    session = ort_session(graph.folder / f"{precision}.onnx", threads)
    return in_parts(network, graph.batch, lambda part: session.run(None, part)[0])


def openvino(network: Network, threads: int, precision: str, route: str, floats: bool) -> Task:
    """Without `floats`, OpenVINO takes its own float type for this CPU, which the note names."""
    import openvino

    config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    if floats:
        config["INFERENCE_PRECISION_HINT"] = "f32"
    file = network.folder / f"{'int8' if precision == 'int8' else 'f32'}-{route}.xml"
    compiled = openvino.Core().compile_model(file, "CPU", config)
    request = compiled.create_infer_request()
    task = in_parts(network, network.batch, lambda part: request.infer(part, share_inputs=True)[0])
    if precision == "default":
        task.note = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
    return task


def out_of_cache(setup: Callable[[], Task]) -> Task:
    """Before each run, more memory is read than any cache holds."""
    task, filler = setup(), np.ones(EVICTED_BYTES // 8, np.int64)
    task.before = filler.sum
    return task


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
