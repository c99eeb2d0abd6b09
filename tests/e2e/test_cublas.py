"""The stand-ins for cuBLAS and cuBLASLt, against what the real libraries did on an H100."""

import json
import re
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BENCH = HERE.parents[1] / "bench/libraries"
QUIET = ("--metrics", "gpu__time_duration.sum", "--log-file", "report.txt")


def build(folder, *sources):
    libraries = Path(shutil.which("nvcc")).resolve().parents[1] / "lib64"
    linking = f"{libraries}/libcublas.so.13,{libraries}/libcublasLt.so.13,-rpath,{libraries}"
    subprocess.run(["nvcc", "-std=c++20", "-arch=sm_90", *sources, "-Xlinker", linking], cwd=folder, check=True)
    return folder / "a.out"


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    return build(tmp_path_factory.mktemp("calls"), *(HERE / "programs/cublas").glob("*.cc"))


@pytest.fixture(scope="module")
def bugs(tmp_path_factory):
    return build(tmp_path_factory.mktemp("bugs"), HERE / "programs/cublas_bugs.cu")


def words_agree(ours, cards):
    """A word `value~tolerance` sums up a result."""
    if "~" not in ours or "~" not in cards:
        return ours == cards
    value, tolerance = map(float, cards.split("~"))
    return abs(float(ours.split("~")[0]) - value) <= tolerance


def lines_agree(ours, cards):
    return len(ours.split()) == len(cards.split()) and all(map(words_agree, ours.split(), cards.split()))


def test_calls_give_the_cards_statuses_and_results(warpgrind, calls):
    # The real library prints a line about some bad arguments among the program's own.
    recorded = re.sub(r" \*\* On entry to .*\n", "", (HERE / "recorded/cublas.txt").read_text())
    done = warpgrind(*QUIET, calls)
    pairs = zip(done.stdout.splitlines(), recorded.splitlines(), strict=True)
    assert [pair for pair in pairs if not lines_agree(*pair)] == []
    assert "cublasSgemm: a leading dimension of 3 is too small for 4 by 4 elements" in done.stderr
    report = (warpgrind.folder / "report.txt").read_text()
    assert "cublasZgemmBatched(m=3, n=4, k=5, batch=2, complex fp64)" in report
    assert "cublasGemmEx(m=128, n=128, k=128, fp32 as tf32)" in report


def test_products_are_the_same_on_any_host(warpgrind, calls):
    fastest = warpgrind(*QUIET, "--jobs", 3, calls, "products").stdout
    assert warpgrind(*QUIET, "--jobs", 1, calls, "products", env={"WARPGRIND_SIMD": "portable"}).stdout == fastest


def test_the_environment_can_forbid_tf32(warpgrind, calls):
    printed = warpgrind(*QUIET, calls, "modes", env={"NVIDIA_TF32_OVERRIDE": "0"}).stdout
    results = dict(line.split(":") for line in printed.splitlines())
    assert results["tf32 mode"] == results["fast tf32"] == results["fp32"]


def test_a_result_counts_as_written(warpgrind, bugs):
    assert warpgrind("check", "--log-file", "found.txt", bugs, "none").stdout == "0 cudaSuccess 84\n"


@pytest.mark.parametrize(
    ("mistake", "kind", "summary"),
    [
        ("pitch", "out-of-bounds", "cublasSgemm has an operand of 284 bytes outside its allocation"),
        ("host", "host-pointer", "cublasSgemm has an operand of 256 bytes in host memory"),
        ("beta", "uninitialised", "cublasSgemm reads an allocation that nothing wrote"),
        ("rows", "uninitialised", "read"),
    ],
)
def test_check_finds_a_mistake_in_a_call(warpgrind, bugs, mistake, kind, summary):
    (finding,) = json.loads(warpgrind("check", "--json", bugs, mistake, status=1).stdout)["findings"]
    assert finding["kind"] == kind
    assert summary in finding["summary"]


def test_check_finds_a_call_in_a_stream_that_nothing_orders(warpgrind, bugs):
    findings = json.loads(warpgrind("check", "--json", bugs, "stream", status=1).stdout)["findings"]
    assert [each["summary"].split(",")[0] for each in findings] == [
        "the call of cublasSgemm reads memory that fill writes",
        "trace reads memory that the call of cublasSgemm writes",
    ]


def test_an_operand_out_of_reach_faults(warpgrind, bugs):
    done = warpgrind(*QUIET, bugs, "host", status=None)
    assert done.stdout == "0 cudaErrorIllegalAddress 0\n"
    assert "cublasSgemm(m=8, n=8, k=8, fp32) reaches outside" in done.stderr


def test_a_scalar_in_the_wrong_memory_is_refused(warpgrind, bugs):
    done = warpgrind(*QUIET, bugs, "mode")
    assert done.stdout.startswith("7 cudaSuccess")
    assert "the pointer mode is host" in done.stderr


@pytest.mark.unsanitized
def test_estimates_are_near_the_cards_times(warpgrind):
    recorded = dict(line.split(": ") for line in (BENCH / "h100/cublas.txt").read_text().splitlines())
    command = ("--metrics", "gpu__time_duration.sum", "-o", "run", build(warpgrind.folder, BENCH / "cublas.cc"))
    labels = warpgrind("--log-file", "report.txt", *command, 2e9).stdout.splitlines()
    launches = warpgrind.measure("gpu__time_duration.sum", "-i", next(warpgrind.folder.glob("run*")))
    ratios = [
        launch["gpu__time_duration.sum"] / 1e3 / float(recorded[label])
        for label, launch in zip(labels, launches, strict=True)
    ]
    assert statistics.median(abs(ratio - 1) for ratio in ratios) < 0.15
    assert min(ratios) > 0.25 and max(ratios) < 4


def test_a_call_is_one_launch_with_an_estimated_time_and_no_counters(warpgrind, bugs):
    metrics = "gpu__time_duration.sum,smsp__inst_executed.sum"
    for choice in (["-s", 1, "-c", 1], ["-k", "cublasSgemm"]):
        (call,) = warpgrind.measure(metrics, *choice, bugs, "none")
        assert call["gpu__time_duration.sum"] > 0 and call["smsp__inst_executed.sum"] is None
    warpgrind("--metrics", metrics, "-o", "run", "--html", "run.html", bugs, "none")
    page = warpgrind("-i", "run.json", "--explain", "-k", "cublasSgemm").stdout
    assert "  cublasSgemm(m=8, n=8, k=8, fp32), Context 1" in page
    assert "[estimated]" in page and "its time is estimated, and its counters are n/a" in page
    assert "times are estimated" in warpgrind("-i", "run.json", "--csv").stderr


def test_a_gate_on_a_counter_passes_over_calls_but_not_over_a_whole_run(warpgrind, bugs):
    warpgrind("--metrics", "smsp__inst_executed.sum", "-o", "all", bugs, "none")
    warpgrind("--metrics", "smsp__inst_executed.sum", "-o", "call", "-k", "cublasSgemm", bugs, "none")
    gate = ("--fail-above", "smsp__inst_executed.sum=0")
    assert "PASS" in warpgrind("diff", "all.json", "all.json", *gate).stdout
    assert "only library calls" in warpgrind("diff", "all.json", "call.json", *gate, status=2).stderr
