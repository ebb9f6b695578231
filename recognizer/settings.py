"""The tables of a config that describe a speech problem."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from islands.core.section import ANY_CASE, Section, find_nearest_name
from recognizer.audio.settings import NoiseSettings
from recognizer.corpus import DataSettings
from recognizer.frontends import FRONT_ENDS
from recognizer.matchers import MATCHERS
from recognizer.matchers.tdnn.inference.tdnn import NAME as TDNN

TDNN_REQUIREMENT = 'It needs recordings and the default config, or recognizer.matcher = "tdnn"'


class RecognizerSettings(Section):
    """The table `recognizer`."""

    features: Annotated[str | None, ANY_CASE] = None
    """The front end: `rootcep`, `smith`, `mfcc` or `logmel`. Default: the matcher's own."""
    matcher: Annotated[str | None, ANY_CASE] = None
    """`tdnn`, `hmm`, `templates` or `network`. Default: `templates` for a table. For audio, `tdnn`
    in a launch with the default islands, and otherwise `hmm`."""
    outputs: int | None = Field(None, ge=1)
    """How many rows a projection has. Default: the matcher's own."""
    max_bytes: int | None = Field(None, ge=1)
    """`tdnn`: the most bytes of learned constants that a model may have."""
    max_macs: int | None = Field(None, ge=1)
    """`tdnn`: the most multiply-accumulates for a second of audio."""
    steps: int | None = Field(None, ge=1, le=10_000_000)
    """`tdnn`: training batches for a recipe. Default: 4 a training clip, from 1,500 to 5,000."""
    word_hmms: bool | None = None
    """`tdnn`: whether the search may add word HMMs to a network. Default: true."""

    @field_validator("features", "matcher")
    @classmethod
    def _validate_name(cls, name: str | None, info: ValidationInfo) -> str | None:
        names = list(FRONT_ENDS if info.field_name == "features" else [TDNN, *MATCHERS])
        if name is not None and name not in names:
            raise ValueError(
                f"Use one of {', '.join(names)}. Did you mean {find_nearest_name(name, names)}?"
            )
        return name

    @model_validator(mode="after")
    def _check_matcher_settings(self) -> Self:
        is_tdnn = self.matcher == TDNN
        for key in (
            ("features", "outputs") if is_tdnn else ("max_bytes", "max_macs", "steps", "word_hmms")
        ):
            if getattr(self, key) is not None:
                fix = "Remove it, or use another matcher" if is_tdnn else TDNN_REQUIREMENT
                raise ValueError(
                    f"{key} = {getattr(self, key)!r} does not apply to this matcher. {fix}"
                )
        return self


class SpeechSettings(Section):
    """The arguments of `Recognizer`."""

    source: Path | None = None
    """A directory of recordings, a manifest or a feature table. Default: the demo corpus."""
    data: DataSettings = DataSettings()
    recognizer: RecognizerSettings = RecognizerSettings()
    noise: NoiseSettings = NoiseSettings()

    def resolve_paths(self) -> SpeechSettings:
        """Return these settings with absolute paths, which are valid in any working directory."""
        source = self.source and self.source.expanduser().absolute()
        return self.model_copy(update={"source": source, "noise": self.noise.resolve_paths()})
