"""Drives an engine's worker process."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.models import FOLDER, Subject
from tools.environment import ROOT
from tools.peers import mxnet_python, peer_variables, runtimes_python

LOG = FOLDER / "workers.log"


class Worker:
    def __init__(self, process: subprocess.Popen[str], description: str) -> None:
        self._process = process
        self._description = description

    def answer(self) -> Any:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            raise SystemExit(f"{self._description} failed; {LOG} has its messages")
        return json.loads(line)

    def time(self, duration: float) -> float:
        """The median seconds of a run, over about that long."""
        print(duration, file=self._process.stdin, flush=True)
        return float(self.answer())


@contextlib.contextmanager
def start_process(
    command: Sequence[object], variables: dict[str, str], description: str
) -> Iterator[Worker]:
    with (
        LOG.open("a") as log,
        subprocess.Popen(
            list(map(str, command)),
            cwd=ROOT,
            env=variables,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
        ) as process,
    ):
        yield Worker(process, description)


def start_worker(
    engine: str, command: Sequence[object], threads: int, description: str
) -> contextlib.AbstractContextManager[Worker]:
    """Runs a module, given with its arguments, in the engine's environment."""
    if engine == "octavo":
        python, variables = Path(sys.executable), dict(os.environ)
    else:
        python = mxnet_python() if engine == "mxnet" else runtimes_python()
        variables = peer_variables()
    # Installers differ in whether they compile Python files, and start-up must not show that.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    variables["PYTHONPYCACHEPREFIX"] = str(FOLDER / "bytecode")
    if threads:
        variables["OMP_NUM_THREADS"] = str(threads)
    return start_process([python, "-m", *command], variables, description)


@dataclass(frozen=True)
class Contestant:
    """An engine with one model. `label` is the engine's name, and " float" if it is not INT8."""

    label: str
    subject: Subject

    @property
    def engine(self) -> str:
        return self.label.removesuffix(" float")

    @property
    def folder(self) -> Path:
        return self.subject.folder / self.label.replace(" ", "-")

    def prepare(self, keep: bool = False) -> str:
        """Saves the engine's form of the model, and returns the engine's version.

        A peer's form is kept from one run to the next. Octavo's follows the code, unless `keep`.
        """
        version = self.folder / "version"
        if (self.engine == "octavo" and not keep) or not version.exists():
            print(f"Preparing {self.subject.name} for {self.label}", file=sys.stderr)
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir()
            images = [self.subject.images] if self.label == self.engine else []
            with self._start("save", 0, self.subject.onnx, *images) as worker:
                version.write_text(worker.answer())
        return version.read_text()

    def serve(self, batch: int, threads: int) -> contextlib.AbstractContextManager[Worker]:
        """The worker's first answer follows its first result, and is its peak megabytes."""
        return self._start("serve", threads, self.subject.images, batch, threads)

    def _start(
        self, action: str, threads: int, *arguments: object
    ) -> contextlib.AbstractContextManager[Worker]:
        command = ["benchmark.worker", action, self.engine, self.folder, *arguments]
        return start_worker(self.engine, command, threads, f"{self.label} on {self.subject.name}")
