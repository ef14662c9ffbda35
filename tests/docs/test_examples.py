"""Runs the manual's examples on the installed build. MMT_BUILD names the build directory (default: build).

A page's examples run in order in one scratch folder, which holds the files that they name.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MMT_BUILD", ROOT / "build")).resolve()
PAGES = [ROOT / "README.md", ROOT / "tools/demo/README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# Commands that are not run here. They may not share an example with others.
NOT_RUN = {
    r"hf download |pip install torch ": "needs the network",
    r"sudo ": "needs root",
    r"tools/run ": "a check of its own",
    r"cmake -S |\(cd build && cpack\)|pip (install|wheel) .*tools/python": "tests/install/routes.sh runs it",
    r"python tools/examples/ray_embed.py ": "tools/run ray runs it",
}

# An example that mentions one of these needs that module, which `tools/run parity` has.
NEEDS = {
    "torch": "torch",
    "tools/train": "torch",
    "ids.npy": "torch",
    "torchvision": "torchvision",
    "block.pt": "mmcv",
}

# torchtext does not load beside a current PyTorch, so its vocabulary is a stand-in.
PRELUDE = "import types; vocab = types.SimpleNamespace(get_itos=lambda: ['<unk>', '<pad>', 'café'])\n"


def furnish(folder):
    demo, data = ROOT / "tools/demo", ROOT / "tests/data"
    links = {"build": BUILD, "tools": ROOT / "tools", "model": demo, "vilt": data / "models/vilt-vqa"}
    for name, target in (
        links | {name: data / "models" / name for name in ("vit", "clip", "dinov2", "siglip2")}
    ).items():
        (folder / name).symlink_to(target)
    (folder / "photos").mkdir()
    for name in "photo.jpg", "photos/1.jpg", "photos/2.jpg":
        shutil.copy(data / "image/420.jpg", folder / name)
    shutil.copy(demo / "model.safetensors", folder / "m.pt")  # content decides the format
    shutil.copy(demo / "tokens.txt", folder)
    (folder / "example.c").write_text(next(code for kind, code in examples(PAGES[0]) if kind == "c"))
    (folder / "pairs.csv").write_text("image,tokens\nphoto.jpg,5 6 4 3 9\n")
    (folder / "minilm").symlink_to(data / "models/bert")
    (folder / "labelled.csv").write_text("image,label\n" + "photo.jpg,a\ntools/demo/picture.png,b\n" * 5)
    for name in "reviews.csv", "test.csv":
        (folder / name).write_text("text,label\n" + "Sturdy and early,good\nIt broke,bad\n" * 5)


def examples(page):
    return FENCED.findall(page.read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    library = next(prefix.rglob("libmmt.a")).parent
    return os.environ | {
        "PATH": f"{prefix / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(library / "pkgconfig"),
        "LD_LIBRARY_PATH": str(library),
    }


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    @functools.cache
    def make(page):
        folder = tmp_path_factory.mktemp(page.stem)
        furnish(folder)
        return folder

    return make


def skip_if_listed(script):
    commands = script.replace("\\\n", "").splitlines()
    reasons = [next((why for start, why in NOT_RUN.items() if re.match(start, c)), "") for c in commands]
    if any(reasons):
        assert all(reasons), "an example mixes commands that can run here with ones that can't"
        pytest.skip("; ".join(sorted(set(reasons))))


@pytest.mark.parametrize(
    ("page", "kind", "code"),
    [
        pytest.param(page, *example, id=f"{page.relative_to(ROOT)}-{number}-{example[0]}")
        for page in PAGES
        for number, example in enumerate(examples(page), 1)
    ],
)
def test_example(page, kind, code, folder_of, environment):
    folder = folder_of(page)

    def shell(script, check=True):
        result = subprocess.run(
            ["bash", "-e" if check else "+e", "-o", "pipefail", "-c", script],
            cwd=folder,
            env=environment | {"HOME": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert not (check and result.returncode), result.stdout
        return result.stdout

    def save(name):
        (folder / name).write_text(code, encoding="utf-8")

    if kind == "sh":
        skip_if_listed(code)
    if kind == "c":
        save("example.c")
        shell("cc -std=c11 -Wall -Wextra -Werror example.c -o example $(pkg-config --cflags --libs mmt)")
    for mention, module in NEEDS.items():
        if mention in code:
            pytest.importorskip(module, reason=f"needs {module}")

    match kind:
        case "sh":
            shell(code)
        case "console":  # what is shown may be a failure, so the output decides; ... is any word
            _, *parts = re.split(r"^\$ (.*)\n", code, flags=re.MULTILINE)
            assert any(parts[1::2]), "a console example shows its output"
            for command, shown in zip(parts[::2], parts[1::2], strict=True):
                printed = shell(command, check=not shown)
                assert re.fullmatch(r"\w+".join(map(re.escape, shown.split("..."))), printed), printed
        case "c":
            shell("./example tools/demo tools/demo/picture.png tools/demo/tokens.txt")
        case "python":
            (folder / "example.py").write_text(PRELUDE + code, encoding="utf-8")
            shell("python3 example.py")
        case "csv" | "jsonl":
            save(f"pairs.{kind}")
            shell(f"mmt-embed -m model --batch pairs.{kind}")
        case "cmake" if "FetchContent" in code:
            pytest.skip("tests/install/routes.sh builds such a project")
        case _:
            pytest.fail(f"nothing runs an example of the kind {kind!r}")


def test_every_example_is_fenced():
    for page in PAGES:
        prose = FENCED.sub("", page.read_text(encoding="utf-8"))
        assert not re.findall(r"\n\n {4}.*|.*```.*", prose), page
