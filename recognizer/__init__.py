"""An isolated-word speech recognizer, as an optimization problem.

Names are imported on first use, so that each module of this package loads only what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
