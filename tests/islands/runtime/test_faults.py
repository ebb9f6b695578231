"""Real processes and real signals. Each fault must leave the memo of an uninterrupted run."""

import os
import random
import shutil
import signal
import subprocess
import time

import polars as pl
import psutil
import pytest

import islands
from tests.toy import (
    COMMAND,
    assert_same_run,
    evolve,
    finish_command,
    kill_process_tree,
    read_calls,
    read_table,
    start_command,
    wait_until,
    write_config,
)

KILL_COUNT = int(os.environ.get("ISLANDS_TEST_KILLS", 4))


def start_launch(directory, budget, workers, seconds):
    options = "--out", "run", "--resume", "--workers", workers
    return start_command(
        directory, "launch", write_config(directory, budget=budget), *options, seconds=seconds
    )


def is_writing(run):
    return any("status" not in path.name for path in run.glob("state/*.draft"))


def test_a_killed_actor_does_not_change_the_run(tmp_path):
    process = start_launch(tmp_path, 400, workers=2, seconds=0.01)
    wait_until(lambda: len(read_calls(tmp_path)) > 100, process)
    os.kill(int(read_calls(tmp_path)[-1][0]), signal.SIGKILL)
    assert "died" not in finish_command(process)
    assert_same_run(islands.open_run(tmp_path / "run"), evolve(budget=400))


def test_a_driver_killed_at_random_times_loses_no_rows(tmp_path):
    rng, budget, run = random.Random(0), 500 * KILL_COUNT, tmp_path / "run"
    expected = evolve(budget=budget)
    row_count = 0
    for kill_index in range(KILL_COUNT):
        process = start_launch(
            tmp_path, budget, workers=2 if kill_index % 10 == 1 else 0, seconds=0.004
        )
        call_count = len(read_calls(tmp_path)) + rng.randrange(1, 350)
        wait_until(lambda: len(read_calls(tmp_path)) >= call_count, process)  # noqa: B023
        deadline = time.monotonic() + 1.2
        while kill_index % 2 and time.monotonic() < deadline and not is_writing(run):
            pass
        kill_process_tree(process)
        process.communicate()
        memo = pl.scan_parquet(run / "memo").collect()
        assert len(memo) >= row_count
        assert memo.drop("duration").equals(read_table(expected).head(row_count := len(memo)))
    finish_command(start_command(tmp_path, "resume", "run", "--workers", 0))
    assert_same_run(islands.open_run(run), expected)
    assert len(read_calls(tmp_path)) <= budget + 32 * KILL_COUNT


def test_a_kill_among_slow_evaluations_repeats_only_the_one_in_flight(tmp_path):
    process = start_launch(tmp_path, 30, workers=0, seconds=0.1)
    wait_until(lambda: len(read_calls(tmp_path)) >= 15, process)
    process.kill()
    process.communicate()
    assert "has not finished" in finish_command(start_command(tmp_path, "show", "run"))
    finish_command(start_command(tmp_path, "resume", "run", "--workers", 0))
    assert len(read_calls(tmp_path)) <= 31
    assert_same_run(islands.open_run(tmp_path / "run"), evolve(budget=30))


@pytest.mark.parametrize(
    ("workers", "signal_number", "send_signal"),
    [(0, signal.SIGINT, os.killpg), (2, signal.SIGINT, os.killpg), (2, signal.SIGTERM, os.kill)],
)
def test_a_signal_prints_the_result_and_a_resume_command_and_ends_all_processes(
    tmp_path, workers, signal_number, send_signal
):
    finish_command(start_launch(tmp_path, 40, workers=0, seconds=0))
    process = start_launch(tmp_path, 80, workers, seconds=3600)
    wait_until(lambda: len(read_calls(tmp_path)) > 40, process)
    children = process.children(recursive=True)
    send_signal(process.pid, signal_number)
    output = finish_command(process, status=130)
    assert "Best fitness" in output
    assert "islands resume run" in output
    assert "Traceback" not in output
    alive = psutil.wait_procs(children, timeout=3)[1]
    assert [child.cmdline() for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    finish_command(start_command(tmp_path, "resume", "run", "--workers", 0))
    assert_same_run(islands.open_run(tmp_path / "run"), evolve(budget=80))


def test_a_live_run_can_be_read_and_followed_but_not_written(tmp_path):
    process = start_launch(tmp_path, 10**6, workers=0, seconds=0.01)
    wait_until(lambda: len(list(tmp_path.glob("run/memo/*"))) > 1, process)
    assert len(pl.scan_parquet(tmp_path / "run" / "memo").collect()) > 0
    follower = start_command(tmp_path, "show", "run", "--follow")
    assert "evaluations/s" in follower.stdout.readline()
    assert "Another process" in finish_command(
        start_command(tmp_path, "resume", "run", "--workers", 0), status=2
    )
    process.terminate()
    finish_command(process, status=130)
    assert "Stopped: interrupted" in finish_command(follower)


def test_a_full_disk_is_reported_and_the_run_resumes_elsewhere(tmp_path):
    (tmp_path / "disk").mkdir()
    private_mounts = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    mount = "mount -t tmpfs -o size=160k none disk"
    if not shutil.which("unshare") or subprocess.call([*private_mounts, mount], cwd=tmp_path):
        pytest.skip("needs to mount a small file system")
    config = write_config(tmp_path, budget=1500)
    script = f"{mount}; {COMMAND[0]} launch {config} --out disk/run --workers 0; echo status $?"
    result = subprocess.run(
        [*private_mounts, f"{script}; cp -r disk/run run"],
        cwd=tmp_path,
        env=os.environ | {"TOY_DIRECTORY": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "status 1" in result.stdout
    assert "No space left on device" in result.stderr
    assert "Traceback" not in result.stderr
    finish_command(start_command(tmp_path, "resume", "run", "--workers", 0))
    assert_same_run(islands.open_run(tmp_path / "run"), evolve(budget=1500))
