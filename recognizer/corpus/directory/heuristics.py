"""Regular expressions that classify a field of a path as a word, a speaker or neither."""

import re
from enum import IntEnum


class FieldKind(IntEnum):
    """What a field contains, from the most informative kind to the least."""

    WORD = 0
    SPEAKER = 1
    GROUP = 2
    """A group of speakers: the same name in two groups is two speakers."""
    CONDITION = 3
    """A take, session, condition or split: it changes neither word nor speaker."""
    TEXT = 4
    NUMBER = 5
    SERIAL = 6
    """Different for nearly every file."""


def _join_alternatives(words: str) -> str:
    return "|".join(words.split())


WORDS = _join_alternatives(
    """zero oh one two three four five six seven eight nine ten eleven twelve hundred
    yes no ok okay up down left right on off go stop start enter erase help repeat rubout
    forwards? backwards? back next previous open close cancel enable disable move rotate record
    play pause resume select delete undo save send receive options menu digit direction zoom.?in
    zoom.?out follow learn visual bed bird cat dog house tree wow hello goodbye call lights? fan
    door turn volume mute louder faster slower jump fire red green blue yellow apple banana orange
    alpha bravo delta echo foxtrot cero uno dos tres cuatro cinco seis siete ocho nueve
    null eins zwei drei vier fünf sechs sieben acht neun ja nein
    zéro un deux trois quatre cinq sept huit neuf oui non"""
)
NAMES = _join_alternatives(
    """adam ahmed alex ali alice amy ana andrew ann anna anne ben bob carl carla carlos carol
    charlie chen chris dan daniel dave david diana elena emily emma eric erin eva eve fatima frank
    fred george grace hannah hans heidi henry ivan jack james jane joe john jose josé juan
    judy julia kate laura leo li lisa lucas lucy luis maria maría mary michael mike mohammed
    nicolas olga olivia omar paul pedro peter pierre priya raj robert sam sara sarah sofia sophie
    steve susan theo thomas tom wei yuki zoe"""
)
WORD_LABEL = _join_alternatives("word digit class label command cmd keyword")
SPEAKER_LABEL = _join_alternatives(
    "speaker spkr? sp subject subj sub talker voice person participant user actor"
)
GROUP_LABEL = _join_alternatives("region dr dialect accent site city school")
CONDITION_LABEL = _join_alternatives(
    "take rep repetition trial session sess day mic channel ch fold batch sample rec recording "
    "clip utt utterance audio file"
)
CONDITIONS = _join_alternatives(
    """train training test testing dev val valid validation eval clean noisy noise quiet loud near
    far fast slow normal raw original augmented whisper angry disgust fear happy neutral sad"""
)
GROUPS = _join_alternatives(
    "male female man woman men women boy girl adults children north south east west"
)
NUMBER_SUFFIX = r"[-_ ]?\d+"

KIND_PATTERNS = {
    FieldKind.WORD: rf"{WORDS}|({WORD_LABEL}){NUMBER_SUFFIX}",
    FieldKind.CONDITION: rf"{CONDITIONS}|({CONDITION_LABEL}){NUMBER_SUFFIX}"
    r"|20\d\d-?[01]\d-?[0-3]\d",
    FieldKind.SPEAKER: rf"({NAMES})([-_ ](?!{CONDITIONS})[^\W\d]+)?"
    rf"|({SPEAKER_LABEL}|[fmps]){NUMBER_SUFFIX}"
    rf"|(speaker|spk)[-_ ]?[^\W\d]+|(?!\d+$)[0-9a-f]{{8,}}|0000\d{{3,}}",
    FieldKind.GROUP: rf"{GROUPS}|({GROUP_LABEL}){NUMBER_SUFFIX}",
    FieldKind.NUMBER: r"\d+",
}
PREFIX_PATTERNS = {
    FieldKind.WORD: rf"({WORD_LABEL})s?",
    FieldKind.SPEAKER: rf"({SPEAKER_LABEL})s?",
    FieldKind.CONDITION: "take|rep|repetition|trial|session",
}
"""Constant text that gives the kind of the next field."""
SPEAKER_SUFFIXES = ("nohash", "NO")
"""Constant text that follows the speaker in Speech Commands and Arabic Speech Commands."""
UNINFORMATIVE_NAME = rf"[-_ ().\d]*(({CONDITION_LABEL})[-_ ().\d]*|[-0-9a-f]{{8,}})?"
"""A file name that contains only a counter or an ID."""


def is_match(pattern: str, text: str) -> bool:
    """Return whether all of `text` matches `pattern`, in any letter case."""
    return re.fullmatch(pattern, text, re.IGNORECASE) is not None
