"""Runs races. Idle thread pools spin, so each contender has a process, which is stopped between its turns."""

import os
import signal
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import numpy as np
from accuracy import relative_error
from race import Contender, Race

TURN_SECONDS = 0.08
SECONDS_A_ROUND = 0.4  # a contender that has used this much for each round asked for takes no more turns
LONG_RUN_SECONDS = 3  # a first run of this length needed no warming up, and counts


class ContenderError(Exception):
    pass


def environment_of(contender: Contender) -> dict[str, str]:
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    pools = ("OMP", "MKL", "OPENBLAS", "RAYON")
    threads = {f"{pool}_NUM_THREADS": str(contender.threads) for pool in pools}
    return inherited | threads | {"PYTHONPATH": os.pathsep.join(sys.path)} | contender.environment


class Worker:
    def __init__(self, contender: Contender) -> None:
        self.name = contender.name
        self.connection, theirs = Pipe()
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("worker.py"), str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            env=environment_of(contender),
            preexec_fn=os.setpgrp,
        )
        theirs.close()

    def ask(self, request: object) -> Any:  # noqa: ANN401
        os.killpg(self.process.pid, signal.SIGCONT)
        self.connection.send(request)
        try:
            answer = self.connection.recv()
        except EOFError:
            raise ContenderError(f"{self.name} failed") from None
        os.killpg(self.process.pid, signal.SIGSTOP)
        return answer

    def close(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.connection.close()


@dataclass
class Entry:
    """A contender in the course of a race."""

    worker: Worker
    note: str
    mib: float | None
    error: float | None = None
    times: list[float] = field(default_factory=list)
    spent: float = 0

    def warm_up(self, race: Race) -> None:
        start = time.perf_counter()
        milliseconds, result = self.worker.ask("warm up")
        self.spent = time.perf_counter() - start
        if self.spent > LONG_RUN_SECONDS:
            self.times.append(milliseconds)
        if race.expected is not None and result is not None:
            self.error = relative_error(np.asarray(result)[: len(race.expected)], race.expected)

    def take_turn(self) -> None:
        start = time.perf_counter()
        self.times.append(self.worker.ask(TURN_SECONDS))
        self.spent += time.perf_counter() - start


class Track:
    """Keeps each contender's process from one race to the next, which saves importing its package again."""

    def __init__(self, rounds: int) -> None:
        self.rounds = rounds
        self.workers: dict[tuple[str, int, str], Worker] = {}

    def enter(self, contender: Contender, race: Race) -> Entry:
        key = contender.name, contender.threads, repr(contender.environment)
        if key not in self.workers:
            self.workers[key] = Worker(contender)
        entry = Entry(self.workers[key], *self.workers[key].ask((contender.setup, race.expected is not None)))
        entry.warm_up(race)
        return entry

    def run(self, race: Race) -> dict[str, dict[str, Any]]:
        """Each contender's `ms`, `error`, `mib` and `note`."""
        entries = [self.enter(contender, race) for contender in race.contenders]
        for _ in range(self.rounds):
            for entry in entries:
                if not entry.times or entry.spent < self.rounds * SECONDS_A_ROUND:
                    entry.take_turn()
        results = {}
        for contender, entry in zip(race.contenders, entries, strict=True):
            entry.worker.ask(None)
            ms = statistics.median(entry.times) / contender.items
            results[contender.name] = {"ms": ms, "error": entry.error, "mib": entry.mib, "note": entry.note}
        return results

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()
