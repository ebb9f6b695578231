"""The default launch on recordings, which trains networks, and the commands that read its run."""

import pytest

import islands
from cli.settings import create_settings
from recognizer import Model
from recognizer.audio.settings import NoiseSettings

QUICK = ("--set", "recognizer.steps=20", "--budget", 45, "--workers", 0)


def test_a_launch_reports_a_front_whose_points_can_be_exported(run_command, corpus, tmp_path):
    options = ("--max-bytes", 3000, "--max-macs", 90_000, "--noise", "white", "--snr", "5:20")
    output = " ".join(run_command("launch", corpus, "--out", "run", *options, *QUICK).split())
    assert "before the retraining on all speakers" in output and "at 5 to 20 dB" in output
    summary = islands.open_run("run").summary
    assert all(entry["bytes"] <= 3000 and entry["macs"] <= 90_000 for entry in summary["front"])
    assert all(0 <= summary[key]["held_out_noisy"] <= 1 for key in ("best", "baseline"))

    smallest = min(summary["front"], key=lambda entry: entry["bytes"])
    run_command("export", "run", "--out", "a.model", "--max-bytes", smallest["bytes"])
    output = run_command("export", "run", "--out", "b.model", "--id", smallest["id"])
    assert f"On a device: {smallest['bytes']:,} bytes" in output
    assert (tmp_path / "a.model").read_bytes() == (tmp_path / "b.model").read_bytes()
    run_command("export", "run", "--out", "c.model", "--size", 8)
    assert len(Model.load("c.model").features) <= 8
    assert "the least is" in run_command("export", "run", "--out", "d", "--max-bytes", 9, status=2)

    run_command("report", "run")
    page = (tmp_path / "run" / "report.html").read_text()
    assert "Accuracy against SNR" in page and "confused words" in page and "<img" not in page


@pytest.mark.parametrize(
    ("config", "assignments", "expected"),
    [
        (None, [], "tdnn"),
        ("default", ["recognizer.matcher=TDNN"], "tdnn"),
        (None, ["recognizer.matcher=hmm"], "hmm"),
        (None, ["recognizer.features=mfcc"], None),
        (None, ["space.mask.max_size=5"], None),
        ("masks", [], None),
    ],
)
def test_recordings_get_networks_unless_a_setting_implies_otherwise(
    corpus, config, assignments, expected
):
    settings = create_settings(corpus, config, assignments, {})
    assert settings.recognizer.matcher == expected
    assert ("recipes" in settings.islands) == (expected == "tdnn")


def test_a_resumed_run_keeps_its_matcher(corpus, run_directory):
    assert "recipes" not in create_settings(corpus, None, [], {}, run_directory).islands


@pytest.mark.parametrize(
    ("value", "expected"), [("0:20", (0, 20)), ([-5, 5], (-5, 5)), ("-3", (-3, -3)), (7, (7, 7))]
)
def test_the_snr_is_a_number_or_a_range(value, expected):
    assert NoiseSettings(snr_db=value).snr_range_db == expected


@pytest.mark.parametrize("value", ["20:0", "1:2:3", "loud", "nan", "500"])
def test_an_invalid_snr_is_refused(run_command, corpus, value):
    assert "range such as 0:20" in run_command("launch", corpus, "--snr", value, status=2)
