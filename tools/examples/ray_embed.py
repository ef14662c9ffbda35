"""Embeds a Parquet table of pairs with Ray Data, into a new folder of Parquet files.

The table has `image` (a path or a file's bytes) and `text` or `tokens`. The result has the table's other
columns, `vector`, and `error`, which is null but for a bad row, whose vector is NaN. Rows come in any order.
Every machine must see the model and the pictures at the same absolute paths.
"""

import argparse

import mmt
import pyarrow as pa
import ray


class Embedder:
    """One for each actor. The model arrives as a pickle, which loads it again and checks its fingerprint."""

    def __init__(self, model: mmt.Model) -> None:
        self.model = model

    def __call__(self, table: pa.Table) -> pa.Table:
        inputs = {
            name: table[name].to_pylist()
            for name in ("image", "tokens", "text")
            if name in table.column_names
        }
        errors: list[mmt.Error] = []
        vectors = self.model.embed(*map(inputs.get, ("image", "tokens", "text")), on_error=errors.append)
        messages = {error.index: error.message for error in errors}
        return (
            table.drop_columns(list(inputs))
            .append_column("vector", pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]))
            .append_column("error", pa.array(map(messages.get, range(len(table))), pa.string()))
        )


def embed_table(model: mmt.Model, table: str, output: str, workers: int) -> None:
    # Ray cuts its blocks by bytes, so a table of paths would all go to one actor.
    pairs = ray.data.read_parquet(table).repartition(target_num_rows_per_block=1024)
    pool = ray.data.ActorPoolStrategy(size=workers)
    vectors = pairs.map_batches(
        Embedder,
        fn_constructor_args=(model,),
        compute=pool,
        num_cpus=1,
        batch_size=64,
        batch_format="pyarrow",
    )
    vectors.write_parquet(output, mode=ray.data.SaveMode.ERROR)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "table", "output"):
        parser.add_argument(name)
    parser.add_argument("--workers", type=int, default=2, help="actors, with one CPU each")
    arguments = parser.parse_args()
    embed_table(mmt.load(arguments.model, threads=1), arguments.table, arguments.output, arguments.workers)
