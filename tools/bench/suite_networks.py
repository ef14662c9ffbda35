"""Forward passes on ready inputs, against PyTorch, ONNX Runtime (ORT) and OpenVINO."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import engines
import networks
import peers
import samples
from networks import Network
from race import Contender, Goal, Race

# Our precision, then the peers of its class: ORT's and OpenVINO's.
CLASSES = [("f32", "f32", "f32"), ("i16", "f32", "default"), ("i8", "int8", "int8")]
VIT_B_TARGETS = (1.5, 2.3, 1.4)
FAMILIES = {"vit": "ViT-B/16", "vilt-vqa": "ViLT", "clip-image": "CLIP image", "clip-text": "CLIP text"}


def ours(network: Network, precision: str, threads: int = 1, backend: str = "auto") -> Contender:
    name = f"libmmt {precision}" + ("" if backend == "auto" else f" {backend}")
    setup = partial(engines.libmmt_network, network, threads, precision, backend)
    return Contender(name, setup, threads, network.batch)


def against_peers(
    title: str, network: Network, targets: Sequence[float], threads: int = 1, single: Network | None = None
) -> Race:
    """Each precision against ORT at its target, and ahead of OpenVINO.

    `single` is the same model at batch 1: ORT may be quicker on a batch if it takes one pair at a time.
    """
    graphs = {"": network} | ({", pair by pair": single} if single else {})
    setups = {
        f"ORT {kind}{way}": partial(engines.ort, network, graph, threads, kind)
        for kind in ("f32", "int8")
        for way, graph in graphs.items()
    }
    for kind in ("f32", "default", "int8"):
        setups[f"OpenVINO {kind}"] = partial(engines.openvino, network, threads, kind)
    if network.batch == 1:
        setups["PyTorch f32"] = partial(engines.pytorch, network, threads)
    contenders = [ours(network, precision, threads) for precision, _, _ in CLASSES]
    contenders += [Contender(name, setup, threads, network.batch) for name, setup in setups.items()]
    goals = [
        goal
        for (precision, ort, openvino), target in zip(CLASSES, targets, strict=True)
        for goal in (
            Goal(f"libmmt {precision}", [f"ORT {ort}{way}" for way in graphs], target),
            Goal(f"libmmt {precision}", [f"OpenVINO {openvino}"]),
        )
    ]
    return Race(title, contenders, goals, network.expected())


def default(cache: Path) -> Iterator[Race]:
    """The default model, for each pair"""
    for batch in (1, 16):
        network, single = networks.demo(cache, batch), networks.demo(cache) if batch > 1 else None
        for threads, words in ((1, "1 thread"), (2, "2 threads")):
            title = f"Default model, batch {batch}, {words}"
            yield against_peers(title, network, (2.0, 2.7, 2.0), threads, single)


def large(cache: Path) -> Iterator[Race]:
    """Larger `mmt` models, on one thread"""
    yield against_peers(
        "800×800 picture", networks.seeded(cache, "800", image_size=(800, 800)), (1.8, 2.2, 1.8)
    )
    network = networks.seeded(cache, "vit-b-size", tokens=1, dim=768, depth=12, heads=12, mlp_dim=3072)
    yield against_peers("ViT-B size", network, VIT_B_TARGETS)


def untuned(cache: Path) -> Iterator[Race]:
    """Shapes that nothing was tuned to, on one thread"""
    for dim, heads, mlp_dim, size, tokens in [
        (120, 5, 333, (96, 112), 7),
        (320, 4, 1100, (272, 336), 19),
        (432, 12, 1296, (144, 176), 29),
    ]:
        count = 1 + size[0] * size[1] // 16**2 + tokens
        sizes = {"dim": dim, "heads": heads, "mlp_dim": mlp_dim, "image_size": size, "depth": 5}
        network = networks.seeded(cache, f"width-{dim}", "mmt", tokens, **sizes)
        yield against_peers(f"Width {dim}, {heads} heads, {count} tokens", network, VIT_B_TARGETS)


def backends(cache: Path) -> Iterator[Race]:
    """Each back end, on the default model and one thread"""
    network, flags = networks.demo(cache), Path("/proc/cpuinfo").read_text().split()
    tiers = {"avx512": "avx512vl", "avx2": "avx2", "neon": "asimd"}
    present = [backend for backend, flag in tiers.items() if flag in flags]
    contenders = [ours(network, precision, 1, backend) for backend in present for precision, _, _ in CLASSES]
    contenders += [ours(network, "f32", 1, backend) for backend in ("generic", "blas")]
    goals = [Goal(f"libmmt f32 {present[0]}", ["libmmt f32 blas"])] if present else []
    if "avx2" in present:
        forced = ours(network, "f32", 1, "blas")
        forced.name, forced.environment = "libmmt f32 blas, forced", {"OPENBLAS_CORETYPE": "Haswell"}
        contenders.append(forced)
        goals += [Goal("libmmt f32 avx2", [forced.name]), Goal("libmmt i16 avx2", ["libmmt f32 avx2"], 1.5)]
    yield Race("Default model", contenders, goals, network.expected())


def family_title(network: Network) -> str:
    randomised = (network.model / "source.txt").read_text().startswith("RANDOMISED")
    batch = f", batch {network.batch}" if network.batch > 1 else ""
    return FAMILIES[network.kind] + batch + (" (random weights)" if randomised else "")


def families(cache: Path) -> Iterator[Race]:
    """Pretrained families on one thread, for each item"""
    for kind in FAMILIES:
        network = networks.pretrained(cache, kind)
        yield against_peers(family_title(network), network, VIT_B_TARGETS)


def end_to_end(cache: Path) -> Iterator[Race]:
    """From a 640×480 JPEG and a string to the vector, on one thread, for each item"""
    images: dict[str, Any] = {"images": [samples.picture_file(cache)]}
    special = {"vilt-vqa": images | {"texts": [samples.QUESTION]}, "clip-text": {"texts": samples.CAPTIONS}}
    for kind in FAMILIES:
        network, inputs = networks.pretrained(cache, kind), special.get(kind, images)
        contenders = [
            Contender("libmmt f32", partial(engines.libmmt, network.model, inputs, 1), items=network.batch),
            Contender(
                "transformers", partial(peers.transformers, network.model, **inputs), items=network.batch
            ),
        ]
        goals = [Goal("libmmt f32", ["transformers"], VIT_B_TARGETS[0])]
        yield Race(family_title(network), contenders, goals, network.expected())


def classifier(cache: Path) -> Iterator[Race]:
    """The text classifier, on one thread"""
    network = networks.seeded(cache, "classifier", "text-classifier", 256, vocab_size=20000, classes=10)
    yield against_peers("Text classifier, 256 tokens", network, (2, 2, 1))
