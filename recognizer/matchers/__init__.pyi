from .base import Matcher as Matcher
from .registry import AUDIO_MATCHER as AUDIO_MATCHER
from .registry import MATCHERS as MATCHERS
from .registry import TABLE_MATCHER as TABLE_MATCHER
