"""The Ray example on two workers, one of them killed midway, against one run of mmt-embed.

Ray looks for outside addresses, so this runs only where there is nothing but loopback: `tools/run ray`.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mmt
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import ray
from known import PICTURE

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tools/examples"))
ROWS, FILES, BAD = 16384, 16, [7, 2500]  # a file of results for each 1024 rows
SIZES = {"heads": 2, "dim": 64, "depth": 2, "mlp_dim": 128}


def write_pairs(folder):
    random = np.random.default_rng(0)
    rows = [
        {"id": i, "image": str(PICTURE), "tokens": random.integers(1000, size=1 + i % 32).tolist()}
        for i in range(ROWS)
    ]
    rows[BAD[0]]["image"], rows[BAD[1]]["tokens"] = str(folder / "absent.png"), [1000]
    (folder / "pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    pq.write_table(pa.Table.from_pylist(rows), folder / "pairs.parquet")


def plain_run(folder):
    program = Path(os.environ["MMT_BUILD"]) / "bin/mmt-embed"
    batch = ["--batch", folder / "pairs.jsonl", "-o", folder / "plain.npy"]
    sizes = [f"--{name.replace('_', '-')}={value}" for name, value in SIZES.items()]
    assert subprocess.run([program, "--random", "1", *sizes, *batch]).returncode == 3
    return np.load(folder / "plain.npy")


def kill_a_worker_midway(job, output):
    while not job.done():
        written = len(list(output.glob("*.parquet")))
        if written >= FILES // 4:
            workers = [each for each in psutil.Process().children(recursive=True) if is_worker(each)]
            assert len(workers) == 2 and written < FILES - 4, (workers, written)
            workers[0].kill()
            print(f"killed one of 2 workers after {written} files")
            return
        time.sleep(0.05)
    job.result()
    raise AssertionError("the job ended before a worker was killed")


def is_worker(process):
    try:
        return "ray::MapWorker" in " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return False


def main(folder):
    import ray_embed

    write_pairs(folder)
    ray.cloudpickle.register_pickle_by_value(ray_embed)  # as when it is run as a script
    ray.init("local", num_cpus=4, include_dashboard=False, object_store_memory=2**28)
    model, output = mmt.random(1, threads=1, **SIZES), folder / "vectors"
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(ray_embed.embed_table, model, str(folder / "pairs.parquet"), str(output), workers=2)
        kill_a_worker_midway(job, output)
        job.result()
    ray.shutdown()

    result = pq.read_table(output).sort_by("id").to_pydict()
    assert result["id"] == list(range(ROWS))
    assert [i for i, error in enumerate(result["error"]) if error] == BAD
    assert np.array(result["vector"], np.float32).tobytes() == plain_run(folder).tobytes()
    print(f"{ROWS} rows, {len(BAD)} of them marked bad, have the bytes of one plain run")


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"] or os.getenv("RAY_USAGE_STATS_ENABLED") != "0":
        sys.exit("this needs a network namespace of its own: use tools/run ray")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
