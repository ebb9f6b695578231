"""A run of release 0.1.0 keeps its random split, though its source has train/ and test/."""

import shutil
import tarfile
from pathlib import Path

from cli.commands.launch import load_recognizer
from cli.settings import load_run_settings
from islands.storage.writing.compatibility import check_fingerprint
from recognizer import Recognizer
from recognizer.demo import DEMO_DIRECTORY

ARCHIVE = Path(__file__).with_name("format-1") / "runs.tar.xz"


def test_a_stored_run_ignores_the_publishers_split(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path)
    source = tmp_path / "corpus"
    for word in ("go", "nine", "no", "one"):
        for path in (DEMO_DIRECTORY / word).glob("voice0[1-8]_*"):
            # These names sort like the speakers, so the recordings keep their stored order.
            directory = source / word / ("test" if path.name < "voice05" else "train")
            directory.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, directory)
    run_directory = tmp_path / "speech" / "stopped"
    problem = load_recognizer(
        load_run_settings(run_directory).model_copy(update={"source": source})
    )
    check_fingerprint(run_directory, problem)
    new_dataset = Recognizer(source, recognizer={"matcher": "templates"}).dataset
    assert (len(problem.dataset.held_out), len(new_dataset.held_out)) == (16, 32)
