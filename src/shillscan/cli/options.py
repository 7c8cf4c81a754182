"""The options of every command that computes."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from shillscan.errors import InputError

OUT = Path("shillscan-out")


def assignments(option: str, texts: list[str] | None) -> dict[str, str]:
    """The KEY=VALUE pairs of a repeated option."""
    pairs = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{option} takes KEY=VALUE, not {text!r}.")
        pairs[key.strip()] = value.strip()
    return pairs


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None
    """A method's setting as KEY=VALUE, such as model.loss=bce. Repeats."""
    seed: int = 0
    """Decides every random choice."""
    jobs: int | None = None
    """Threads to use; by default, every core. Results don't depend on it."""
    out: Path | None = None
    """The output folder; by default, one of its own under shillscan-out."""

    def keywords(self, command: str, *arguments: object) -> dict[str, Any]:
        """`settings`, `seed`, `jobs` and `out` for the API.

        The default folder is named after the command's other `arguments` and the state of the
        files among them, so that a different run never replaces an earlier one.
        """
        settings = assignments("--set", self.settings)
        files = [path.stat() for path in arguments if isinstance(path, Path) and path.exists()]
        identity = arguments, settings, self.seed, [(s.st_size, s.st_mtime_ns) for s in files]
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
        out = self.out or OUT / f"{command}-{digest}"
        return {"settings": settings, "seed": self.seed, "jobs": self.jobs, "out": out}


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class MachineOptions:
    device: Literal["cpu", "cuda"] = "cpu"
    """cuda trains lightgcn, mf, ncf and the learned attackers on a GPU."""
    cluster: str | None = None
    """A Dask scheduler's address, such as tcp://10.0.0.5:8786. Trials run on its workers."""
