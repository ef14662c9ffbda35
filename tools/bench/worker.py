"""A contender's process: it sets a task up, runs it once for its result, then times it in turns."""

import gc
import statistics
import sys
import time
from multiprocessing.connection import Connection

from race import Task


def timed(task: Task) -> tuple[float, object]:
    task.before()
    start = time.perf_counter()
    result = task.run()
    return result if task.self_timed else 1e3 * (time.perf_counter() - start), result


def take_turn(task: Task, seconds: float) -> float:
    """The median milliseconds of as many runs as begin within `seconds`, and at least one."""
    end = time.perf_counter() + seconds
    times = [timed(task)[0]]
    while time.perf_counter() < end:
        times.append(timed(task)[0])
    return statistics.median(times)


def serve_one_race(parent: Connection) -> None:
    setup, wants_result = parent.recv()
    task = setup()
    parent.send((task.note, task.peak_mib))
    parent.recv()
    milliseconds, result = timed(task)
    parent.send((milliseconds, task.read(result) if wants_result else None))
    while (seconds := parent.recv()) is not None:
        parent.send(take_turn(task, seconds))


if __name__ == "__main__":
    connection = Connection(int(sys.argv[1]))
    while True:
        serve_one_race(connection)
        gc.collect()
        connection.send(None)
