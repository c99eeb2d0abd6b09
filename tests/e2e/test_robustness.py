"""Hangs, interrupts, hostile paths, a bad cache and huge allocations."""

import contextlib
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

HANGS = Path(__file__).parent / "programs/hangs.cu"
MODES = {
    "plain": ["-k", "finishes"],
    "counting": ["--metrics", "smsp__inst_executed.sum"],
    "timed": ["--metrics", "gpc__cycles_elapsed.max"],
    "check": ["check"],
}


def place(comment):
    (number,) = (n for n, line in enumerate(HANGS.read_text().splitlines(), 1) if line.endswith(f"// {comment}"))
    return f"{HANGS}:{number},"


@pytest.fixture
def hangs(warpgrind, cuda_program):
    """With its disassembly in the cache, so that no deadline is spent on that."""
    program = cuda_program("hangs")
    warpgrind("-c", "0", program, "none")
    return program


@pytest.mark.parametrize("mode", MODES)
def test_a_deadlock_says_who_waits_where(warpgrind, hangs, mode):
    done = warpgrind(*MODES[mode], hangs, "deadlock", status=1)
    text = done.stdout + done.stderr
    assert f"warp 0 waits for barrier 1, which has 1 of 2 warps, at {place('the first barrier')}" in text
    assert f"warp 1 waits for barrier 2, which has 1 of 2 warps, at {place('the second barrier')}" in text


@pytest.mark.parametrize("mode", MODES)
def test_a_timeout_shows_where_the_warps_are(warpgrind, hangs, mode):
    text = warpgrind(*MODES[mode], "--timeout", "1", hangs, "loop", status=124).stderr
    assert "--timeout of 1 s reached with 0 of 1 blocks finished" in text
    assert f"warp 0 runs, at {place('the loop')}" in text
    assert f"warp 1 waits for barrier 0, which has 1 of 2 warps, at {place('the barrier after the loop')}" in text


def test_a_timeout_ends_host_code_too(warpgrind, hangs):
    done = warpgrind("--timeout", "0.1", hangs, "host", status=124)
    assert "in host code" in done.stderr
    assert "finishes" in done.stdout


@pytest.mark.parametrize("typed", ["0", "-1", "soon", "1,5", "nan", "5m"])
def test_a_bad_timeout_is_refused(warpgrind, typed):
    assert "positive number of seconds" in warpgrind(f"--timeout={typed}", "true", status=1).stderr


@contextlib.contextmanager
def started(warpgrind, *args, env=None):
    """Afterwards, asserts that it left no process and no temporary file."""
    temporary = warpgrind.folder / "tmp"
    temporary.mkdir()
    process = subprocess.Popen(
        [warpgrind.path, *args],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        env=os.environ | {"TMPDIR": str(temporary)} | (env or {}),
    )
    try:
        yield process
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
        assert list(temporary.iterdir()) == []
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def interrupt(process, send):
    start = time.monotonic()
    send(process.pid, signal.SIGINT)
    output = process.communicate(timeout=30)[0]
    assert time.monotonic() - start < 1
    assert process.returncode == 128 + signal.SIGINT
    return output


@pytest.mark.parametrize(("case", "send"), [("loop", os.killpg), ("loop", os.kill), ("stubborn", os.killpg)])
def test_an_interrupt_keeps_the_finished_launches(warpgrind, hangs, case, send):
    with started(warpgrind, hangs, case) as process:
        assert process.stdout.readline() == "started\n"
        assert "finishes(int *)" in interrupt(process, send)


def test_an_interrupt_keeps_the_checked_launches(warpgrind, hangs):
    with started(warpgrind, "check", hangs, "loop") as process:
        assert process.stdout.readline() == "started\n"
        assert "no findings in" in interrupt(process, os.killpg)


@pytest.mark.parametrize(("tool", "file"), [("nvcc", "tmpxft*"), ("nvdisasm", "module.cubin")])
def test_an_interrupt_ends_the_toolkits_programs(warpgrind, hangs, tool, file):
    empty_cache = {"XDG_CACHE_HOME": str(warpgrind.folder / "cache")}
    with started(warpgrind, HANGS if tool == "nvcc" else hangs, "loop", env=empty_cache) as process:
        while not any(Path(name).match(file) for _, _, names in os.walk(warpgrind.folder / "tmp") for name in names):
            assert process.poll() is None
            time.sleep(0.005)
        interrupt(process, os.kill)


@pytest.mark.parametrize(("gpu", "case"), [("h100", "beyond_card"), ("h200", "beyond_host")])
def test_too_large_an_allocation_fails_as_on_a_card(warpgrind, hangs, gpu, case):
    assert warpgrind("--quiet", "--gpu", gpu, hangs, case).stdout == "cudaErrorMemoryAllocation\n"


@pytest.mark.unsanitized
@pytest.mark.parametrize("mode", ["timed", "check"])
def test_an_untouched_allocation_costs_no_memory(warpgrind, hangs, mode):
    with started(warpgrind, *MODES[mode], hangs, "untouched") as process:
        assert process.stdout.read().startswith("started\n")
        peak_kib = os.wait4(process.pid, 0)[2].ru_maxrss
    assert peak_kib < 300 * 1024


def test_runs_share_a_cache_and_survive_its_damage(warpgrind, hangs):
    cache = warpgrind.folder / "cache"

    def warps(_=None):
        counted = ["--metrics", "sm__warps_launched.sum", "--csv", hangs, "none"]
        return warpgrind(*counted, env={"XDG_CACHE_HOME": str(cache)}).stdout.splitlines()[-1].split(",")[-1]

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(warps, range(20))) == ['"1"'] * 20
    entries = [path for path in cache.rglob("*") if path.is_file()]
    assert entries
    for path in entries:
        path.write_bytes(path.read_bytes().replace(b"STG", b"BAD")[:-1])
    assert warps() == '"1"'
    cache = Path("/dev/full")  # nothing can be created or written there, not even by root
    assert warps() == '"1"'


@pytest.mark.parametrize("options", ["size=4k", "ro"])
def test_a_full_or_read_only_cache_disk_costs_only_time(warpgrind, hangs, options):
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*own_mounts, "true"], capture_output=True).returncode:
        pytest.skip("this user may not mount a disk of its own")
    # The disk's one page is filled first. Afterwards its files are listed.
    script = 'mount -t tmpfs -o "$0" none "$XDG_CACHE_HOME" && cd "$_" && { echo >page; "$@" && find . -type f; }'
    command = [warpgrind.path, "--metrics", "sm__warps_launched.sum", "--csv", hangs, "none"]
    done = subprocess.run(
        [*own_mounts, "bash", "-c", script, options, *command],
        env=os.environ | {"XDG_CACHE_HOME": str(warpgrind.folder)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.endswith('"1"\n' if options == "ro" else '"1"\n./page\n')


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("name", "size", "words"),
    [
        ("big.cu", 256 << 20, []),
        ("big.json", 1 << 30, ["--import"]),
        ("big.log", 64 << 20, ["occupancy"]),
        ("big.toml", 64 << 10, ["occupancy", "--block-size", "32", "--gpu"]),
    ],
)
def test_a_file_beyond_its_limit_is_refused_unread(warpgrind, name, size, words):
    with (warpgrind.folder / name).open("wb") as file:
        file.truncate(size + 1)
    child = subprocess.Popen([warpgrind.path, *words, name], cwd=warpgrind.folder, stderr=subprocess.PIPE, text=True)
    assert f"{name} is over the limit of {size} bytes" in child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert status != 0
    assert usage.ru_maxrss < 200 * 1024


def test_paths_are_never_taken_for_commands(warpgrind):
    folder = warpgrind.folder / "caf\u00e9 'a' \"b\" $(touch x) `touch x`;"
    folder.mkdir()
    source = folder / "my bug;touch x.cu"
    source.write_text("__global__ void k(int* p) { *p = 1; }\nint main() { k<<<1, 1>>>(nullptr); }\n")
    text = warpgrind("check", source, status=1, env={"TMPDIR": str(folder), "XDG_CACHE_HOME": str(folder)}).stdout
    assert f"at {source}:1\n      __global__ void k" in text
    assert list(warpgrind.folder.rglob("x*")) == []
