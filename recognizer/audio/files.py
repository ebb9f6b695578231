"""Finds the audio files in a directory tree."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from islands.core.errors import InputError

AUDIO_FILE_NAME = re.compile(
    r".*\.(wave?|w64|flac|mp3|og[ga]|opus|m4a|mp4|aac|3gp|web[ma]|mka|sph|nist|aif[fc]?|au|caf|amr"
    r"|wma|wv)",
    re.IGNORECASE | re.DOTALL,
)
MAX_FILE_COUNT = 500_000
RESERVED_NAME = re.compile(r"_.+_")
"""A directory or label with such a name is not a word."""


def list_files(directory: Path, exclude: Sequence[str] = ()) -> list[str]:
    """List the files below a directory, following symbolic links.

    Args:
        directory: The root. Hidden files and directories are skipped.
        exclude: Globs of files and directories to skip.

    Returns:
        The sorted relative paths, with forward slashes.

    Raises:
        InputError: A directory is unreadable, or there are too many audio files.
    """
    paths: list[str] = []
    audio_count = 0
    ancestors_by_root: dict[str, tuple[tuple[int, int], ...]] = {}
    for root, subdirectories, names in os.walk(directory, onerror=_raise_error, followlinks=True):
        status, ancestors = Path(root).stat(), ancestors_by_root.pop(root, ())
        if (inode := (status.st_dev, status.st_ino)) in ancestors:
            subdirectories.clear()
            continue
        prefix = "".join(f"{part}/" for part in Path(root).relative_to(directory).parts)
        subdirectories[:], names = (
            [name for name in entries if _is_listed(prefix, name, exclude)]
            for entries in (subdirectories, names)
        )
        for name in subdirectories:
            ancestors_by_root[os.path.join(root, name)] = (*ancestors, inode)  # noqa: PTH118
        paths += [prefix + name for name in names]
        audio_count += sum(map(is_audio_file, names))
        if audio_count > MAX_FILE_COUNT:
            raise InputError(
                f"{directory} contains more than the limit of {MAX_FILE_COUNT:,} recordings. "
                "Name a smaller directory, or use --exclude."
            )
    return sorted(paths)


def list_audio_files(directory: Path) -> list[str]:
    """Return the audio files of `list_files(directory)`, outside of reserved directories.

    Raises:
        InputError: A directory is unreadable, or there are no audio files or too many.
    """
    paths = select_audio_files(directory, list_files(directory))
    return select_audio_files(directory, [p for p in paths if not find_reserved_directory(p)])


def select_audio_files(directory: Path, paths: Sequence[str]) -> list[str]:
    """Return the audio files among the `paths` below `directory`.

    Raises:
        InputError: There are none.
    """
    if not (audio_paths := [path for path in paths if is_audio_file(path)]):
        raise InputError(
            f"{directory} contains no audio files, or all are excluded. "
            "Name a directory with WAV, FLAC, MP3, OGG, Opus, M4A, WebM or SPHERE recordings."
        )
    return audio_paths


def find_reserved_directory(path: str) -> str | None:
    """Return the first directory on `path` that has a reserved name, or None."""
    return next(filter(RESERVED_NAME.fullmatch, path.split("/")[:-1]), None)


def is_audio_file(name: str) -> bool:
    """Return whether `name` has the extension of an audio format."""
    return AUDIO_FILE_NAME.fullmatch(name) is not None


def is_excluded(path: str, globs: Sequence[str]) -> bool:
    """Return whether one of `globs` matches consecutive components of `path`."""
    return any(
        fnmatchcase(f"/{path}/", f"*/{glob.removeprefix('./').removeprefix('**/').strip('/')}/*")
        for glob in globs
    )


def _is_listed(prefix: str, name: str, exclude: Sequence[str]) -> bool:
    return name[0] != "." and name != "__MACOSX" and not is_excluded(prefix + name, exclude)


def _raise_error(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}. Make it readable, or --exclude it.")
