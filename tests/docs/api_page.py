"""Generates docs/api.md from the docstrings of the public names."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import griffe

PACKAGES = "islands", "recognizer"
ROOT = Path(__file__).parents[2]
INTRODUCTION = """# API reference

Every public name of `islands` and `recognizer`. `python -m tests.docs.reference` generates this
page from the docstrings.
"""


def get_public_objects():
    """Return the definition of each public name, by that name."""
    loader = griffe.GriffeLoader(search_paths=[ROOT], allow_inspection=False)
    objects = {}
    for package in PACKAGES:
        loader.load(package)
        for name in sorted((module := import_module(package)).__all__, key=str.lower):
            value = getattr(module, name)
            objects[f"{package}.{name}"] = loader.modules_collection[f"{value.__module__}.{name}"]
    return objects


def get_public_members(definition):
    members = definition.members.values() if definition.is_class else ()
    return [each for each in members if not each.name.startswith("_") and each.docstring]


def format_signature(name, definition):
    """Return `name` with the parameters of a function or constructor, without annotations."""
    if not definition.is_function and not definition.is_class:
        return name
    parts = []
    for parameter in definition.parameters:
        kind = parameter.kind.name
        prefix = {"var_positional": "*", "var_keyword": "**"}.get(kind, "")
        if kind == "keyword_only" and not any(part.startswith("*") for part in parts):
            parts.append("*")
        default = "" if prefix or parameter.default is None else f"={parameter.default}"
        if parameter.name not in ("self", "cls"):
            parts.append(f"{prefix}{parameter.name}{default}")
    return f"{name}({', '.join(parts)})" if parts or definition.is_function else name


def format_docstring(definition):
    """Yield the paragraphs of a Google-style docstring as Markdown."""
    text = definition.docstring.value if definition.docstring else ""
    for title, body in re.findall(r"(?:^(\w+):\n)?(.+?)(?:\n\n(?=\S)|\Z)", text, re.M | re.S):
        if title in ("Args", "Raises", "Attributes"):
            entries = re.findall(r"^ {4}(\S+): (.*(?:\n {8}.*)*)", body, re.M)
            items = [f"- `{name}`: {' '.join(meaning.split())}" for name, meaning in entries]
            yield "\n".join([f"{title}:", "", *items])
        elif title:
            yield f"{title}: {inspect.cleandoc(body)}"
        else:
            yield body


def generate_lines():
    objects = get_public_objects()
    yield INTRODUCTION
    yield ", ".join(f"[`{name}`](#{name.replace('.', '').lower()})" for name in objects)
    for name, definition in objects.items():
        yield f"\n## `{name}`"
        if (signature := format_signature(definition.name, definition)) != definition.name:
            yield f"\n`{signature}`"
        constructor = definition.members.get("__init__")
        for each in filter(None, [definition, constructor]):
            yield from (f"\n{paragraph}" for paragraph in format_docstring(each))
        for member in get_public_members(definition):
            yield f"\n### `{format_signature(f'{definition.name}.{member.name}', member)}`"
            yield from (f"\n{paragraph}" for paragraph in format_docstring(member))
