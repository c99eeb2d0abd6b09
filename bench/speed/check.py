#!/usr/bin/env python3
"""Measure what docs/check.md reports: the checker's CPU time over the counting driver's, for each program."""

import argparse
import os
import statistics
import subprocess
from pathlib import Path

import corpus

COUNTING = ["--jobs", "1", "--metrics", "smsp__inst_executed.sum"]
MOST_SLOWDOWN = 10


def cpu_seconds(*words: str | Path) -> float:
    """Of the whole process, which must succeed; so the checker must find nothing."""
    child = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{words[-1]} failed")
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", type=Path, default=corpus.ROOT / "build/bin/warpgrind")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    slowdowns = {}
    for source in [*sorted(corpus.PROGRAMS.glob("*.cu")), Path(__file__).with_name("speed.cu")]:
        program = corpus.build(source, 90)
        cpu_seconds(options.tool, "--launch-count", "0", program)  # fills the cache of listings
        runs = [
            (cpu_seconds(options.tool, *COUNTING, program), cpu_seconds(options.tool, "check", program))
            for _ in range(options.repeats)
        ]
        counting, checking = (min(column) for column in zip(*runs, strict=True))
        slowdowns[source.stem] = checking / counting
        print(f"{source.stem:20} {counting:6.2f} s {checking:6.2f} s {checking / counting:5.1f}x", flush=True)
    worst = max(slowdowns, key=slowdowns.__getitem__)
    print(f"check: median {statistics.median(slowdowns.values()):.1f}x, at most {slowdowns[worst]:.1f}x ({worst})")
    if slowdowns[worst] > MOST_SLOWDOWN:
        raise SystemExit(f"that is more than {MOST_SLOWDOWN}x")


if __name__ == "__main__":
    main()
