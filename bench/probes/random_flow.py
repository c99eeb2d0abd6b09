#!/usr/bin/env python3
"""Print a CUDA program of seeded random control flow, which shows how a warp diverges and reconverges."""

import itertools
import random
from pathlib import Path

KERNELS_OF_A_FAMILY = 24
PLAIN = ["if"] * 4 + ["loop"] * 2
FAMILIES = {
    "plain": [*PLAIN, "break", "return"],
    "calls": [*PLAIN, "call", "recursion"],
    "yields": [*PLAIN, "polling", "polling", "polling", "sleep"],
    "syncs": [*PLAIN, "sync", "sync", "sync"],
    "shuffles": [*PLAIN, "shuffle", "shuffle", "shuffle"],
    "barriers": [*PLAIN, "barrier", "barrier", "barrier"],
}
FIRST_TO_HANG = "barriers_21"  # on the card: lanes of one warp reach different barriers
SIMPLE = {
    "sleep": "__nanosleep(300);",
    "sync": "__syncwarp();",
    "shuffle": "next += __shfl_sync(~0U, threadIdx.x, run.one) >> 5 & run.one - 1;",
    "barrier": "__syncthreads();",
}


class Writer:
    def __init__(self, kinds: list[str], seed: str) -> None:
        self.kinds = kinds
        self.random = random.Random(seed)
        self.marks = itertools.count(1)

    def below(self, limit: int) -> int:
        """Only `random()` is sure to stay the same in later versions of Python."""
        return int(self.random.random() * limit)

    def condition(self) -> str:
        return f"run.holds({self.below(16)})"

    def block(self, depth: int, in_loop: bool) -> str:
        text = f"mark(next, {next(self.marks)});"
        for _ in range(1 + (self.below(3) == 0) if depth else 0):
            text += f"{self.statement(self.below(depth), in_loop)} mark(next, {next(self.marks)});"
        return text

    def statement(self, depth: int, in_loop: bool) -> str:
        kind = self.kinds[self.below(len(self.kinds))]
        if kind in ("loop", "polling"):
            turns = f"run.one + {self.condition()}" + " + *run.zero" * (kind == "polling")
            return f"\n#pragma unroll 1\nfor (int i = 0; i < {turns}; ++i) {{ {self.block(depth, True)} }}"
        if kind == "return" or (kind == "break" and in_loop):
            return f"if ({self.condition()} && {self.condition()}) {{ {self.block(0, in_loop)} {kind}; }}"
        if kind in ("call", "recursion"):
            choices = " | ".join(f"{self.condition()} << {bit}" for bit in range(3))
            return (
                f"next = leaf(next, {choices}, run.zero);" if kind == "call" else f"next = recurse(next, {choices}, 2);"
            )
        if kind in SIMPLE:
            return SIMPLE[kind]
        text = f"if ({self.condition()}) {{ {self.block(depth, in_loop)} }}"
        return f"{text} else {{ {self.block(depth, in_loop)} }}" if self.below(2) else text


def main() -> None:
    print(Path(__file__).with_suffix(".cuh").read_text().replace("#pragma once", ""))
    cases = []
    for (family, kinds), number in itertools.product(FAMILIES.items(), range(KERNELS_OF_A_FAMILY)):
        name = f"{family}_{number}"
        if name == FIRST_TO_HANG:
            break
        body = Writer(kinds, name).block(2 + number % 3, False)
        print(f"__global__ void {name}(Run run) {{ Mark* next = run.marks + threadIdx.x * kMarksOfALane; {body} }}")
        cases.append(f'{{"{name}", {name}}}')
    print(f"int main() {{ return run_all({{{', '.join(cases)}}}); }}")


if __name__ == "__main__":
    main()
