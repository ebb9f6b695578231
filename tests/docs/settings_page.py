"""Generates docs/settings.md from the settings' types."""

import json

from cli.settings import LaunchSettings
from islands import Mask, Projection, Weights
from islands.core.config import list_builtin_configs
from islands.core.section import Section, walk_sections
from islands.strategies import STRATEGIES
from islands.strategies.base import Strategy

EXAMPLE_SPACES = Mask(2), Weights(2), Projection([[1.0, 0.0]])
INTRODUCTION = """# Settings

Later wins: the defaults below, the config, `--set KEY=VALUE`, the other options. A config with no
`islands` table gets those of `default` with its budget or, for your own fitness, `guided` islands
and `cma` for projections. Paths in a config are relative to its directory.

`python -m tests.docs.reference` writes this page from the settings' types.
"""


def generate_table(section, prefix="", excluded=()):
    yield from ("", "| Key | Default | Meaning |", "|---|---|---|")
    subsections = {key.removeprefix(".").split(".")[0] for key, _ in walk_sections(section)}
    for name, field in section.model_fields.items():
        if name not in subsections and name not in excluded:
            value = field.get_default(call_default_factory=True)
            default = "" if value in (None, "", {}, (), []) else f"`{json.dumps(value)}`"
            assert field.description, f"{prefix}{name} needs a docstring"
            yield f"| `{prefix}{name}` | {default} | {' '.join(field.description.split())} |"


def get_summary(section: type[Section]):
    return " ".join(section.__doc__.split("\n\n")[0].split())


def generate_lines():
    yield from (INTRODUCTION, "## Shipped configs", "", "| `--config` | Runs |", "|---|---|")
    for name, path in list_builtin_configs().items():
        comment = path.read_text().split("\n\n")[0].replace("\n#", "").lstrip("# ")
        yield f"| [`{name}`](../configs/{path.name}) | {comment.partition(' Copy')[0]} |"
    for prefix, section in walk_sections(LaunchSettings):
        if len(rows := list(generate_table(section, prefix))) > 3:
            yield from ("", f"## `{prefix[:-1]}`" if prefix else "## The run", *rows)
    yield from ("", "## `islands.NAME`", "", "Each table names a `strategy`, and takes these keys:")
    yield from generate_table(Strategy)
    for name, strategy in STRATEGIES.items():
        kinds = ", ".join(space.kind for space in EXAMPLE_SPACES if strategy.supports_space(space))
        yield from ("", f"### `{name}` ({kinds})", "", get_summary(strategy))
        common = Strategy.model_fields
        inherited = [k for k in common if common[k].default == strategy.model_fields[k].default]
        if len(rows := list(generate_table(strategy, excluded=inherited))) > 3:
            yield from rows
