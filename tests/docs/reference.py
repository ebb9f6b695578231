"""Writes the generated pages, docs/settings.md and docs/api.md: python -m tests.docs.reference"""

from pathlib import Path

from tests.docs import api_page, settings_page

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
GENERATORS = {"settings.md": settings_page.generate_lines, "api.md": api_page.generate_lines}


def render_page(name):
    return "\n".join(GENERATORS[name]()) + "\n"


if __name__ == "__main__":
    for name in GENERATORS:
        (DOCS_DIRECTORY / name).write_text(render_page(name), encoding="utf-8")
