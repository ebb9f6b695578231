import pytest

from islands import InputError
from islands.core.config import load_config, parse_assignment
from islands.core.section import validate_settings
from islands.search.settings.search import Settings
from tests.toy import SPACES, evolve


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("bugdet=5", "bugdet is not a setting. Did you mean budget?"),
        ("Budget=5", "Did you mean budget?"),
        ("migration.intervall=5", "Did you mean migration.interval?"),
        ("topology=ring", "Did you mean migration.topology?"),
        ("migrations.count=1", "Did you mean migration?"),
        ("islands.a.populaton=9", "Did you mean islands.a.population?"),
        ("islands.a.strategy=guded", "Did you mean guided?"),
        ("islands.b.count=2", "islands.b: Set `strategy`"),
        ("islands.a.kind=projection", "which the strategy ga cannot search"),
        ("migration.topology=star", "migration.topology is 'star'. Use \"ring\""),
        ("migration.topology=[[0, 2]]", "the edge [0, 2], but there are 2 islands"),
        ("migration.count=99", "migration.count is 99, but each of islands.a holds 64"),
        ("islands.a.rank_by=loss", "measures only fitness"),
        ("budget=0", "budget is 0. It should be greater than or equal to 1."),
        ("time=soon", "Use a time such as"),
        ("migration=3", "migration is 3. It should be a table."),
        ("space.mask.keep=['x']", "space.mask.keep has 'x'"),
        ("budget", "write it as KEY=VALUE"),
    ],
)
def test_an_invalid_setting_is_reported_with_its_key_and_a_fix(setting, message):
    with pytest.raises(InputError) as error:
        config = load_config(
            {"islands": {"a": {"strategy": "ga", "count": 2}}}, parse_assignment(setting)
        )
        evolve(space=SPACES, config=config)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("10m", 600), ("1h30m", 5400), ("1.5 Hours", 5400), (2, 2)]
)
def test_durations_are_parsed_with_or_without_units(text, seconds):
    assert validate_settings(Settings, {"time": text}).time == seconds


def test_choices_are_case_insensitive():
    def create_settings(convert_case):
        table = {
            "strategy": convert_case("ga"),
            "kind": convert_case("mask"),
            "rank_by": convert_case("loss"),
        }
        migration = {"topology": convert_case("full"), "leaving": convert_case("random")}
        return validate_settings(Settings, {"islands": {"a": table}, "migration": migration})

    assert create_settings(str.upper) == create_settings(str.lower)
    assert load_config({"noise": {"source": "White"}})["noise"]["source"] == "white"


def test_a_config_may_have_a_bom_and_crlf_and_its_paths_are_relative_to_it(tmp_path):
    (path := tmp_path / "a.toml").write_bytes(b'\xef\xbb\xbfseed = 3\r\nstart_from = "old"\r\n')
    assert load_config(path) == {"seed": 3, "start_from": str(tmp_path / "old")}


def test_invalid_toml_is_reported_with_its_line(tmp_path):
    (path := tmp_path / "a.toml").write_text("seed = 1\nbudget = many\n")
    with pytest.raises(InputError, match=r"a\.toml is not valid TOML.*line 2"):
        load_config(path)


def test_a_time_limit_removes_a_builtin_budget_but_not_the_users(tmp_path):
    (path := tmp_path / "a.toml").write_text("budget = 7")
    assert load_config(path, {"time": "1m"})["budget"] == 7
    assert "budget" not in load_config("weights", {"time": "1m"})
