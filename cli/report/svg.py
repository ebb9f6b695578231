"""Matplotlib figures as SVG that a page can hold. Their text stays text."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "islands",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}


@contextmanager
def use_report_style() -> Iterator[None]:
    """Apply `STYLE` to the figures that are created and rendered within the context."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        # The browser selects the fonts, so glyphs that matplotlib lacks do not matter.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
        yield


def create_figure(height: float, width: float = 9) -> Figure:
    """Return an empty figure of `height` by `width` inches."""
    return Figure((width, height), layout="constrained")


def render_svg(figure: Figure) -> Markup:
    """Return `figure` as an `<svg>` element. Matplotlib escapes its text."""
    empty_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(buffer := io.StringIO(), format="svg", metadata=empty_metadata)
    document = buffer.getvalue()
    return Markup(document[document.index("<svg") :])
