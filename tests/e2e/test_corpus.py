"""The corpus against what a real H100 printed and counted. `tools/score.py` scores the same recordings."""

import json

import pytest

import corpus
import score

NAMES = sorted(source.stem for source in corpus.PROGRAMS.glob("*.cu"))
PORTABLE = ["tiny_matmul", "one_branch", "stream", "reduction", "transpose"]


def known_differences(name):
    lines = (corpus.ROOT / "tests/corpus/known_differences.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    return {(kernel, metric) for program, kernel, metric in rows if program == name}


def run(warpgrind, program, gpu, metrics):
    """What the program printed, and its launches."""
    log = warpgrind.folder / "launches.csv"
    raw_page = ["--csv", "--page", "raw", "--print-units", "base", "--log-file", log]
    stdout = warpgrind("--gpu", gpu, "--metrics", ",".join(metrics), *raw_page, program).stdout
    return stdout, corpus.read_raw_csv(log.read_text())


def recording(name):
    return json.loads((corpus.RECORDINGS / f"{name}.json").read_text())


def differences(name, real, launches):
    known = known_differences(name)
    return [
        f"{name} {want['kernel']} {metric}: {got.get(metric)}, the GPU's {want['metrics'][metric]}"
        for want, got in zip(real["launches"], launches, strict=True)
        if not score.calls_printf(want)
        for group in corpus.EXACT
        for metric, is_equal in score.compare(want, got, group).items()
        if not is_equal and (want["kernel"], metric) not in known
    ]


@pytest.mark.parametrize("name", NAMES)
def test_results_and_counters_equal_the_h100s(warpgrind, cuda_program, name):
    real = recording(name)
    stdout, launches = run(warpgrind, cuda_program(name), "h100", corpus.COUNTERS)
    assert stdout == real["stdout"]
    assert not differences(name, real, launches)


@pytest.mark.parametrize("arch", [75, 86, 89])
@pytest.mark.parametrize("name", PORTABLE)
def test_other_architectures_give_the_same_results(warpgrind, cuda_program, name, arch):
    real = recording(name)
    stdout, launches = run(warpgrind, cuda_program(name, arch), score.GPUS[arch], ["sm__warps_launched.sum"])
    assert stdout == real["stdout"]
    warps = [corpus.number(launch["sm__warps_launched.sum"]) for launch in launches]
    assert warps == [launch["metrics"]["sm__warps_launched.sum"] for launch in real["launches"]]


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["tiny_matmul", "one_branch"])
def test_programs_run_on_every_architecture_in_the_catalogue(warpgrind, name):
    cards = {card["compute_capability"]: card["gpu"] for card in json.loads(warpgrind("gpus", "--json").stdout)}
    # Older cards run sm_75 code. One pass of the front end serves all.
    targets = sorted({max(int(capability.replace(".", "")), 75) for capability in cards})
    codes = ",".join(f"sm_{target}" for target in targets)
    program = corpus.build(corpus.PROGRAMS / f"{name}.cu", 75, f"-gencode=arch=compute_75,code=[{codes}]")
    printed = {gpu: run(warpgrind, program, gpu, ["sm__cycles_active.max"])[0] for gpu in cards.values()}
    assert printed == dict.fromkeys(cards.values(), recording(name)["stdout"])
