"""The Ray that a launch starts for itself."""

import ipaddress
import os
import re
import shutil
import subprocess
import sys

import psutil
import pytest

from tests.toy import COMMAND, finish_command, read_calls, start_command, wait_until, write_config

SCRIPT = """
import ray  # Imported first, it has read its settings before we can set them.
import os, islands, sibling

class Scorer:
    def __call__(self, mask):
        import late_sibling
        assert os.environ["RAY_AUTH_MODE"] == "token"
        assert ray.util.get_node_ip_address() == "127.0.0.1"
        return sibling.total(mask) + late_sibling.BONUS + int(open("bonus.txt").read())

for _ in range(2):
    print(islands.evolve(Scorer(), islands.Mask(3), workers=1, quiet=True).best.fitness)
assert not ray.is_initialized() and "RAY_AUTH_TOKEN" not in os.environ
"""


def is_loopback(host):
    address = ipaddress.ip_address(host)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_ray_listens_only_on_loopback_and_requires_a_token(tmp_path):
    process = start_command(tmp_path, "launch", write_config(tmp_path), "--workers", 2, seconds=1)
    wait_until(lambda: read_calls(tmp_path), process)
    processes = [process, *process.children(recursive=True)]
    sockets = [each for member in processes for each in member.net_connections()]
    commands = " ".join(" ".join(member.cmdline()) for member in processes)
    server = next(member for member in processes if member.name() == "gcs_server").environ()
    process.terminate()
    finish_command(process, status=130)
    assert any(each.status == psutil.CONN_LISTEN for each in sockets)
    assert all(
        is_loopback(endpoint.ip)
        for each in sockets
        for endpoint in (each.laddr, each.raddr)
        if endpoint
    )
    assert "dashboard/dashboard.py" not in commands
    assert server["RAY_AUTH_MODE"] == "token"
    assert len(server["RAY_AUTH_TOKEN"]) >= 32


def test_ray_connects_to_no_other_host(tmp_path):
    # A private network namespace, so that no packet leaves the machine even if this test fails.
    isolate_network = [
        "unshare",
        "--net",
        "--map-root-user",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "-",
    ]
    if not all(map(shutil.which, ["unshare", "strace"])) or subprocess.call(
        [*isolate_network, "true"]
    ):
        pytest.skip("needs strace, ip and a network namespace")
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,bind", "-o", "trace"]
    command = [*COMMAND, "launch", write_config(tmp_path, budget=100), "--workers", "1"]
    variables = os.environ | {"TOY_DIRECTORY": str(tmp_path), "TOY_SECONDS": "0.03"}
    subprocess.run(
        [*isolate_network, *trace, *command], cwd=tmp_path, env=variables, check=True, timeout=180
    )
    hosts = re.findall(r'(?:inet_addr\(|AF_INET6, )"(.+?)"', (tmp_path / "trace").read_text())
    assert hosts
    assert {host for host in hosts if not is_loopback(host)} == set()


def test_a_script_with_its_own_classes_modules_and_files_can_start_ray_twice(tmp_path):
    (tmp_path / "main.py").write_text(SCRIPT)
    (tmp_path / "sibling.py").write_text("def total(mask): return mask.sum()")
    (tmp_path / "late_sibling.py").write_text("BONUS = 10")
    (tmp_path / "bonus.txt").write_text("100")
    result = subprocess.run(
        [sys.executable, "main.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.stdout.split(), result.stderr) == (["113.0", "113.0"], "")
