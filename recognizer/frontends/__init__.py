"""Front ends: each converts a recording of one word to feature frames."""

from recognizer.frontends import logmel, mfcc, rootcep, smith
from recognizer.frontends.base import FrontEnd
from recognizer.frontends.spectra import SAMPLE_RATE

FRONT_ENDS: dict[str, FrontEnd] = {
    front_end.name: front_end
    for front_end in (
        smith.FRONT_END,
        mfcc.FRONT_END,
        logmel.FRONT_END,
        rootcep.FRONT_END,
    )
}

__all__ = ["FRONT_ENDS", "SAMPLE_RATE", "FrontEnd"]
