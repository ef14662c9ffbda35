#!/usr/bin/env python3
"""Times libmmt beside its peers. docs/performance.md has the method.

The programs are taken from $MMT_BUILD/bin (default: build), and the `mmt` package must be installed.
"""

import argparse
import json
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import report
import suite_features
import suite_jobs
import suite_networks
import suite_operators
import suite_programs
import suite_tokenizers
from cache import BUILD, ROOT
from race import Race
from turns import Track

SUITES: dict[str, Callable[[Path], Iterator[Race]]] = {
    suite.__name__.replace("_", "-"): suite
    for suite in (
        suite_networks.default,
        suite_networks.published,
        suite_networks.texts,
        suite_networks.laptop,
        suite_networks.large,
        suite_networks.untuned,
        suite_networks.backends,
        suite_networks.others,
        suite_networks.end_to_end,
        suite_programs.start,
        suite_programs.first_vector,
        suite_programs.memory,
        suite_programs.jpeg,
        suite_programs.batch,
        suite_networks.classifier,
        suite_operators.operators,
        suite_features.pictures,
        suite_features.weights,
        suite_tokenizers.tokenizers,
        suite_features.outputs,
        suite_features.attention,
        suite_jobs.folders,
        suite_jobs.labels,
        suite_jobs.export,
    )
}
PACKAGES = ["libmmt", "torch", "onnxruntime", "openvino", "nncf", "transformers", "tokenizers", "pillow"]


def describe_machine() -> str:
    processor = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    facts = dict(re.findall(r"^(model name|cpu family|model|cpu cores|CPU part)\s*: (.*)$", processor, re.M))
    cpu = ", ".join(
        value if key == "model name" else f"{key} {value}"
        for key, value in sorted(facts.items(), reverse=True)
    )
    return f"{cpu}; " + ", ".join(f"{package} {metadata.version(package)}" for package in PACKAGES)


def run_suite(name: str, races: list[Race], rounds: int) -> report.Suite:
    track, results = Track(rounds), []
    try:
        for race in races:
            ratios = [asdict(ratio) for ratio in race.ratios]
            results.append(
                {
                    "title": race.title,
                    "tenfold_of": race.tenfold_of,
                    "ratios": ratios,
                    "rows": track.run(race),
                }
            )
    finally:
        track.close()
    return {
        "caption": SUITES[name].__doc__,
        "machine": describe_machine(),
        "rounds": rounds,
        "races": results,
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:12}{suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: all, or none with --write")
    parser.add_argument("--cache", type=Path, default=BUILD / "bench", help="for models, inputs and results")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contender (default 5)")
    parser.add_argument("--prepare", action="store_true", help="only fill the cache")
    parser.add_argument("--write", action="store_true", help="put the latest results in docs/performance.md")
    args = parser.parse_args()
    if unknown := [name for name in args.suites if name not in SUITES]:
        parser.error(f"no suite is called {unknown[0]}; there are {', '.join(SUITES)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def write_docs(results: Path) -> None:
    import chart

    files = {name: results / f"{name}.json" for name in report.SUMMARISED}
    if missing := [name for name, file in files.items() if not file.exists()]:
        sys.exit(f"--write needs the results of these suites: {', '.join(missing)}")
    suites = {name: json.loads(file.read_text()) for name, file in files.items()}
    report.rewrite(ROOT / "docs/performance.md", suites)
    chart.draw(ROOT / "docs/performance.svg", suites)


def main() -> int:
    args = parse_arguments()
    cache, failed = args.cache.resolve(), []
    (cache / "results").mkdir(parents=True, exist_ok=True)
    for name in args.suites or ([] if args.write else SUITES):
        start = time.monotonic()
        try:
            races = list(SUITES[name](cache))
            if not args.prepare:
                suite = run_suite(name, races, args.rounds)
                (cache / f"results/{name}.json").write_text(json.dumps(suite, indent=1) + "\n")
                print(f"## {name} ({time.monotonic() - start:.0f} s)\n\n{report.tables(suite)}\n", flush=True)
        except Exception:  # the other suites are still worth their minutes
            traceback.print_exc()
            failed.append(name)
    if failed:
        print(f"failed: {', '.join(failed)}", file=sys.stderr)
    elif args.write:
        write_docs(cache / "results")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
