"""Write a file of gpus/checked, from which reports say what a card's timing was compared with."""

import functools
import json
import statistics
import subprocess
from pathlib import Path

from corpus import ROOT


@functools.cache
def capabilities(tool: Path) -> dict[str, str]:
    cards = json.loads(subprocess.check_output([tool, "gpus", "--json"]))
    return {card["gpu"]: card["compute_capability"] for card in cards}


def write_checks(tool: Path, name: str, command: str, checks: dict[str, tuple[str, list[float]]]) -> None:
    """`checks` gives for each card what it was compared with, in words, and each figure's error in percent."""
    capability = capabilities(tool)
    text = f"# Written by `{command}`.\n"
    for card, (against, errors) in sorted(checks.items()):
        sizes = [abs(error) for error in errors]
        text += (
            f'\n[{card}]\ncapability = "{capability[card]}"\nagainst = "{against}"\nfigures = {len(sizes)}\n'
            f"mean_percent = {statistics.mean(sizes):.1f}\nworst_percent = {max(sizes):.1f}\n"
        )
    (ROOT / f"gpus/checked/{name}.toml").write_text(text)
