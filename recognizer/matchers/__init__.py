"""Matchers: the classifiers that map feature frames to word scores.

Names are imported on first use, so that running a `tdnn` model loads no other matcher.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
