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
from race import Contender, Race, Ratio

# Our precision, then the peers of its class: ORT's and OpenVINO's.
CLASSES = [("f32", "f32", "f32"), ("i16", "f32", "default"), ("i8", "int8", "int8")]
ROUTES = ("ONNX", "PyTorch")  # into OpenVINO
THREADS = {1: "1 thread", 2: "2 threads"}
PUBLISHED = {
    "vit": "ViT-B/16",
    "siglip-image": "SigLIP picture",
    "dinov2": "DINOv2-small",
    "siglip-text": "SigLIP text",
}
OTHERS = {"vilt-vqa": "ViLT", "clip-image": "CLIP picture", "clip-text": "CLIP text"}
FAMILIES = PUBLISHED | OTHERS


def ours(network: Network, precision: str, threads: int = 1, backend: str = "auto") -> Contender:
    name = f"libmmt {precision}" + ("" if backend == "auto" else f" {backend}")
    setup = partial(engines.libmmt_network, network, threads, precision, backend)
    return Contender(name, setup, threads, network.batch)


def openvino(network: Network, threads: int, kinds: Sequence[str], floats: bool = False) -> list[Contender]:
    return [
        Contender(
            f"OpenVINO {kind}, from {route}",
            partial(engines.openvino, network, threads, kind, route, floats or kind == "f32"),
            threads,
            network.batch,
        )
        for kind in kinds
        for route in ROUTES
    ]


def over_openvino(precision: str, kind: str) -> Ratio:
    return Ratio(f"libmmt {precision}", [f"OpenVINO {kind}, from {route}" for route in ROUTES])


def against_peers(title: str, network: Network, threads: int = 1, single: Network | None = None) -> Race:
    """`single` is the same model at batch 1: ORT may be quicker on a batch if it takes one pair at a time."""
    graphs = {"": network} | ({", pair by pair": single} if single else {})
    setups = {
        f"ORT {kind}{way}": partial(engines.ort, network, graph, threads, kind)
        for kind in ("f32", "int8")
        for way, graph in graphs.items()
    }
    if network.batch == 1:
        setups["PyTorch f32"] = partial(engines.pytorch, network, threads)
    contenders = [ours(network, precision, threads) for precision, _, _ in CLASSES]
    contenders += openvino(network, threads, [kind for _, _, kind in CLASSES])
    contenders += [Contender(name, setup, threads, network.batch) for name, setup in setups.items()]
    ratios = [
        ratio
        for precision, ort, kind in CLASSES
        for ratio in (
            over_openvino(precision, kind),
            Ratio(f"libmmt {precision}", [f"ORT {ort}{way}" for way in graphs]),
        )
    ]
    return Race(title, contenders, ratios, network.expected())


def default(cache: Path) -> Iterator[Race]:
    """The default model, for each pair"""
    for batch in (1, 16):
        network, single = networks.demo(cache, batch), networks.demo(cache) if batch > 1 else None
        for threads, words in THREADS.items():
            yield against_peers(f"Default model, batch {batch}, {words}", network, threads, single)


def published(cache: Path) -> Iterator[Race]:
    """Published checkpoints, for one input"""
    for kind in PUBLISHED:
        network = networks.pretrained(cache, kind)
        for threads, words in THREADS.items():
            yield against_peers(f"{family_title(network)}, {words}", network, threads)


def texts(cache: Path) -> Iterator[Race]:
    """A sentence encoder, for each text"""
    for tokens in (8, 32, 128):
        network = networks.pretrained(cache, "minilm", tokens)
        for threads, words in THREADS.items():
            yield against_peers(f"MiniLM-L6, {tokens} tokens, {words}", network, threads)
    cold = against_peers(
        "MiniLM-L6, 8 tokens, weights out of cache, 1 thread", networks.pretrained(cache, "minilm", 8)
    )
    for contender in cold.contenders:
        contender.setup = partial(engines.out_of_cache, contender.setup)
    yield cold
    yield against_peers(
        "MiniLM-L6, 128 texts of mixed lengths, 1 thread", networks.pretrained(cache, "minilm-mixed")
    )


def laptop(cache: Path) -> Iterator[Race]:
    """Both sides held to AVX2 and AVX-VNNI, where OpenVINO has no bf16"""
    network = networks.pretrained(cache, "vit")
    for threads, words in THREADS.items():
        contenders = openvino(network, threads, ["f32", "int8"], floats=True)
        for contender in contenders:
            contender.environment = {"ONEDNN_MAX_CPU_ISA": "AVX2_VNNI"}
        for precision, _, _ in CLASSES:
            setup = partial(engines.libmmt_network, network, threads, precision, "avx2")
            contenders.append(Contender(f"libmmt {precision}", setup, threads))
        ratios = [over_openvino("f32", "f32"), over_openvino("i16", "f32"), over_openvino("i8", "int8")]
        yield Race(
            f"{family_title(network)} without AVX-512, {words}", contenders, ratios, network.expected()
        )


def large(cache: Path) -> Iterator[Race]:
    """A large picture, on one thread"""
    yield against_peers("800×800 picture", networks.seeded(cache, "800", image_size=(800, 800)))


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
        yield against_peers(f"Width {dim}, {heads} heads, {count} tokens", network)


def backends(cache: Path) -> Iterator[Race]:
    """Each back end, on the default model and one thread"""
    network, flags = networks.demo(cache), Path("/proc/cpuinfo").read_text().split()
    tiers = {"avx512": "avx512vl", "avx2": "avx2", "neon": "asimd"}
    present = [backend for backend, flag in tiers.items() if flag in flags]
    contenders = [ours(network, precision, 1, backend) for backend in present for precision, _, _ in CLASSES]
    contenders += [ours(network, "f32", 1, backend) for backend in ("generic", "blas")]
    ratios = [Ratio(f"libmmt f32 {present[0]}", ["libmmt f32 blas"])] if present else []
    if "avx2" in present:
        forced = ours(network, "f32", 1, "blas")
        forced.name, forced.environment = "libmmt f32 blas, forced", {"OPENBLAS_CORETYPE": "Haswell"}
        contenders.append(forced)
        ratios += [Ratio("libmmt f32 avx2", [forced.name])]
    yield Race("Default model", contenders, ratios, network.expected())


def family_title(network: Network) -> str:
    randomised = (network.model / "source.txt").read_text().startswith("RANDOMISED")
    batch = f", batch {network.batch}" if network.batch > 1 else ""
    return FAMILIES[network.kind] + batch + (" (random weights)" if randomised else "")


def others(cache: Path) -> Iterator[Race]:
    """ViLT and CLIP on one thread, for each item"""
    for kind in OTHERS:
        network = networks.pretrained(cache, kind)
        yield against_peers(family_title(network), network)


def end_to_end(cache: Path) -> Iterator[Race]:
    """From a 640×480 JPEG and a string to the vector, on one thread, for each item"""
    images: dict[str, Any] = {"images": [samples.picture_file(cache)]}
    special = {"vilt-vqa": images | {"texts": [samples.QUESTION]}, "clip-text": {"texts": samples.CAPTIONS}}
    special["siglip-text"] = {"texts": samples.CAPTIONS[:1]}
    for kind in FAMILIES:
        network, inputs = networks.pretrained(cache, kind), special.get(kind, images)
        contenders = [
            Contender("libmmt f32", partial(engines.libmmt, network.model, inputs, 1), items=network.batch),
            Contender(
                "transformers", partial(peers.transformers, network.model, **inputs), items=network.batch
            ),
        ]
        ratios = [Ratio("libmmt f32", ["transformers"])]
        yield Race(family_title(network), contenders, ratios, network.expected())


def classifier(cache: Path) -> Iterator[Race]:
    """The text classifier, on one thread"""
    network = networks.seeded(cache, "classifier", "text-classifier", 256, vocab_size=20000, classes=10)
    yield against_peers("Text classifier, 256 tokens", network)
