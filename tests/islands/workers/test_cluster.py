"""A real Ray cluster of several nodes, all on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import islands
from islands.workers import environment
from islands.workers.ray_session import use_private_settings
from tests.toy import (
    assert_same_run,
    evolve,
    finish_command,
    kill_process_tree,
    read_calls,
    start_command,
    wait_until,
    write_config,
)

FAST_HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 5000,
    "health_check_failure_threshold": 4,
}
USER_MODULE = """
import os, ray, islands

def get_node_number(mask):
    import time
    time.sleep(0.1)
    assert "runtime_resources" in islands.__file__, "our code must come from the driver"
    assert ray.get_runtime_context().get_assigned_resources()["CPU"] == 1
    node_id = ray.get_runtime_context().get_node_id()
    return next(n["Resources"]["number"] for n in ray.nodes() if n["NodeID"] == node_id)
"""


CALLER_SCRIPT = """
import os, sys, ray, islands, objective

os.remove(objective.__file__)  # Other nodes do not have it.
ray.init(sys.argv[1])
print(islands.evolve(objective.count_features, islands.Mask(2), workers=1, quiet=True).best.fitness)
assert ray.is_initialized()
"""
MAP_SCRIPT = """
import sys, time
from islands.workers.ray_map import map_on_cluster
from islands.workers.ray_session import ray

def get_node_id(index):
    time.sleep(0.2)
    return 20 // (20 - index) and index, ray.get_runtime_context().get_node_id()

results = []
try:
    results.extend(map_on_cluster(sys.argv[1], get_node_id, range(99)))
except ZeroDivisionError:
    print([index for index, _ in results], len({node_id for _, node_id in results}))
"""


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def run_script(directory, source, *arguments):
    (directory / "main.py").write_text(source)
    command = [sys.executable, "-B", "main.py", *arguments]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with use_private_settings(), tempfile.TemporaryDirectory(dir="/tmp") as short_directory:
        from ray.cluster_utils import Cluster

        variables = {"RAY_TMPDIR": short_directory, "PYTHONPATH": "", "TOY_SECONDS": "0.02"}
        variables["TOY_DIRECTORY"] = str(tmp_path_factory.mktemp("nodes"))
        with environment.set_variables(variables):
            head = {"num_cpus": 0, "include_dashboard": False, "_system_config": FAST_HEALTH_CHECKS}
            head |= {"object_store_memory": 10**8, "ray_client_server_port": find_free_port()}
            cluster = Cluster(initialize_head=True, head_node_args=head)
            cluster.client_address = f"ray://127.0.0.1:{head['ray_client_server_port']}"
            for number in (1, 2):
                cluster.add_node(
                    num_cpus=1, resources={"number": number}, object_store_memory=10**8
                )
            yield cluster
            cluster.shutdown()


def test_workers_spread_over_nodes_that_get_all_code_from_the_driver(cluster, tmp_path):
    (tmp_path / "objective.py").write_text(USER_MODULE)
    (tmp_path / "a.toml").write_text(
        'fitness = "objective:get_node_number"\nbudget = 120\nspace.mask.features = 20'
    )
    finish_command(
        start_command(tmp_path, "launch", "a.toml", "--out", "run", RAY_ADDRESS=cluster.address)
    )
    assert set(islands.open_run(tmp_path / "run").memo.collect()["fitness"]) == {1, 2}


def test_nodes_decode_audio_and_give_the_local_run_despite_shadowing_modules(cluster, tmp_path):
    for name in ("recognizer.py", "cli.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    arguments = "launch", "--budget", 300, "--set", "recognizer.matcher=templates", "--out"
    (tmp_path / "driver").mkdir()
    (tmp_path / "driver/av.py").write_text("raise SystemExit('the driver decoded audio')")
    variables = {"PYTHONPATH": str(tmp_path / "driver"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    finish_command(
        start_command(tmp_path, *arguments, "remote", "--address", cluster.address, **variables)
    )
    finish_command(start_command(tmp_path, *arguments, "local", "--workers", 0))
    assert_same_run(*(islands.open_run(tmp_path / name) for name in ("local", "remote")))


def test_a_run_through_ray_client_equals_a_local_one(cluster, tmp_path):
    arguments = "launch", write_config(tmp_path, budget=60), "--out", "run"
    finish_command(start_command(tmp_path, *arguments, "--address", cluster.client_address))
    assert_same_run(islands.open_run(tmp_path / "run"), evolve(budget=60))
    Path(os.environ["TOY_DIRECTORY"], "calls.log").unlink()


def test_the_fitness_module_is_sent_when_the_caller_has_joined_the_cluster(cluster, tmp_path):
    (tmp_path / "objective.py").write_text("def count_features(mask): return mask.sum()")
    assert run_script(tmp_path, CALLER_SCRIPT, cluster.address) == "2.0"


def test_a_map_uses_all_nodes_keeps_its_order_and_raises_the_functions_error(cluster, tmp_path):
    assert run_script(tmp_path, MAP_SCRIPT, cluster.address) == f"{list(range(20))} 2"


def test_an_invalid_token_is_reported(cluster, tmp_path):
    arguments = "launch", write_config(tmp_path), "--address", cluster.address, "--out", "run"
    output = finish_command(start_command(tmp_path, *arguments, RAY_AUTH_TOKEN="0" * 64), status=2)
    assert "token" in output
    assert "Traceback" not in output
    assert not (tmp_path / "run").exists()


def test_a_version_mismatch_is_reported(cluster, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import ray; ray.__version__ = '2.0.0'")
    arguments = "launch", write_config(tmp_path), "--address", cluster.address
    output = finish_command(start_command(tmp_path, *arguments, PYTHONPATH=str(tmp_path)), status=2)
    assert "Version mismatch" in output


def test_a_run_reports_the_resources_that_it_waits_for(cluster, tmp_path):
    config = write_config(tmp_path, evaluation={"gpus": 1})
    process = start_command(
        tmp_path, "launch", config, "--address", cluster.address, "--workers", 1
    )
    assert any(
        "Waiting for resources for 1 of 1 workers, each with 1 CPU, 1 GPU" in line
        for line in process.stdout
    )
    process.terminate()
    finish_command(process, status=130)


def test_a_node_killed_during_a_step_does_not_change_the_run(cluster, tmp_path):
    log_directory = Path(os.environ["TOY_DIRECTORY"])
    config = write_config(tmp_path, budget=500)
    process = start_command(
        tmp_path, "launch", config, "--out", "run", "--address", cluster.address
    )
    wait_until(lambda: len({pid for pid, _ in read_calls(log_directory)}) == 2, process)
    raylet = next(iter(cluster.worker_nodes)).all_processes["raylet"][0].process
    kill_process_tree(psutil.Process(raylet.pid))
    assert len(read_calls(log_directory)) < 500
    finish_command(process)
    assert_same_run(islands.open_run(tmp_path / "run"), evolve(budget=500))


def test_an_address_without_a_listener_is_reported(tmp_path):
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved_socket.getsockname()[1]}"
        output = finish_command(
            start_command(tmp_path, "launch", write_config(tmp_path), "--address", address), 2
        )
    assert f"No Ray cluster answers at {address}" in output
