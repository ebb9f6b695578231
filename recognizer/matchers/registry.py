"""The matchers of fixed-length frames, by name."""

from recognizer.matchers.base import Matcher
from recognizer.matchers.hmm.matcher import HmmMatcher
from recognizer.matchers.network import NetworkMatcher
from recognizer.matchers.templates.matcher import TemplateMatcher

MATCHERS: dict[str, type[Matcher]] = {
    matcher.name: matcher for matcher in (HmmMatcher, TemplateMatcher, NetworkMatcher)
}
AUDIO_MATCHER = HmmMatcher.name
TABLE_MATCHER = TemplateMatcher.name
