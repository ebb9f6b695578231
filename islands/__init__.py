"""Island-model evolution with a global memo.

Names are imported on first use, so that `--help` and workers load no more than they need.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
