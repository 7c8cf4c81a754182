"""Times a command in a process of its own."""

import multiprocessing
import os
import subprocess
import sys
import time


def run_command(*words: object, **variables: object) -> dict[str, float]:
    """``shillscan WORDS``, with its messages on standard error."""
    command = [sys.executable, "-m", "shillscan", *map(str, words)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    started = time.perf_counter()
    _, status, usage = os.wait4(
        subprocess.Popen(command, stdout=sys.stderr, env=environment).pid, 0
    )
    if status:
        raise SystemExit(f"shillscan {words[0]} failed.")
    return {
        "wall s": time.perf_counter() - started,
        "CPU s": usage.ru_utime + usage.ru_stime,
        "peak GB": usage.ru_maxrss * 1024 / 1e9,
    }


def aside(function, *arguments) -> None:
    """A child starts with its parent's peak memory, so the parent must stay small."""
    process = multiprocessing.Process(target=function, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(f"{function.__name__} failed.")
