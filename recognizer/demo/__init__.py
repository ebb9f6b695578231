"""A small synthetic corpus, so that the tool runs with no data at hand."""

from pathlib import Path

DEMO_DIRECTORY = Path(__file__).parent / "recordings"
DEMO_NOTE = (
    "This is the built-in synthetic corpus (espeak-ng voices on a noisy telephone line): "
    "its scores say nothing about real speech."
)
