"""Named parameters and several objectives from a TOML file."""

import islands

MODULE = """
def measure(p):
    error_rate = 1 / p["depth"] + p.get("degree", 0)
    return {"error_rate": error_rate, "<b>bytes": p["depth"], "cost": p["depth"]}

def is_valid(p):
    return p["depth"] != 2
"""
CONFIG = """
fitness = "trade_off:measure"
is_valid = "trade_off:is_valid"
objectives = {error_rate = "minimize", "<b>bytes" = "Minimize"}
constraints.cost = [-inf, 4]
initial = [{depth = 6, kernel = "rbf"}]

[space.parameters]
depth = {kind = "integer", low = 1, high = 6}
kernel = {kind = "choice", options = ["rbf", "poly"]}
degree = {kind = "integer", low = 2, high = 3, when = {kernel = "poly"}}
"""


def test_a_config_with_objectives_launches_resumes_and_shows_its_front(run_command, tmp_path):
    (tmp_path / "trade_off.py").write_text(MODULE)
    (tmp_path / "search.toml").write_text(CONFIG)
    run_command("launch", "search.toml", "--out", "run", "--budget", 4, "--workers", 0)
    run_command("resume", "run", "--budget", 99, "--workers", 0)
    run = islands.open_run("run")
    assert run.summary["evaluations"] == 5 * 3
    assert run.memo.collect()["parameters"][0] == {"depth": 6, "kernel": "rbf", "degree": None}
    assert run.pareto_front["<b>bytes"].to_list() == [4, 3, 1]
    output = run_command("show", "run")
    assert "The Pareto front" in output
    assert "depth=4, kernel=rbf" in output
    assert "share of evaluations" in output
    run_command("report", "run")
    report = (tmp_path / "run/report.html").read_text()
    assert "Pareto front" in report
    assert "<b>" not in report
    assert "rbf" in run_command("query", "run", "SELECT * FROM memo", "--csv")
