"""The generated C is compiled, and compared with the Python detector."""

import shutil
import subprocess

import numpy as np
import pytest

from islands import InputError
from recognizer import Detector, export_c
from tests.benchmarks.device import TARGETS, measure_firmware
from tests.streams import (
    compile_sources,
    create_random_model,
    create_stream,
    format_detections,
    list_recordings,
    load_demo_model,
)

SANITIZERS = "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
UNUSUAL_WORDS = ('say "hi"', "*/ #error", "back\\", "??/ %s%n", "نعم", "é1", "{{ 7 }}")
CHUNKED_MAIN = r"""
#include <stdio.h>
#include "islands_model.h"
static void print_word(const islands_detection *d, void *stream) {
    fprintf(stream, "%u %s\n", (unsigned)d->end_frame, islands_words[d->word]);
}
int main(void) {
    static islands_detector detector;
    static int16_t samples[5000];
    size_t count, length = 1;
    printf("%u\n", (unsigned)sizeof detector);
    islands_init(&detector, ISLANDS_DEFAULT_THRESHOLD);
    islands_flush(&detector, print_word, stdout);
    while ((count = fread(samples, 2, length = length * 7 % 4999, stdin))) {
        islands_process(&detector, samples, count, print_word, stdout);
        islands_process(&detector, NULL, 0, print_word, stdout);
    }
    return 0;
}
"""


def run_program(program, stream, *arguments):
    return subprocess.check_output([program, *arguments], input=stream.tobytes()).decode()


def detect_in_python(model, stream, threshold=None):
    detector = Detector(model, threshold=threshold)
    return detector.process(stream) + detector.flush()


def create_extreme_stream(sample_rate):
    """Return words, full-scale noise, extreme values, silence, and the start of a word."""
    words = create_stream(list_recordings(), sample_rate)
    noise = np.random.default_rng(0).integers(-(2**15), 2**15, sample_rate)
    steps = np.repeat([-(2**15), 2**15 - 1, 0], sample_rate)
    return np.concatenate([words, noise, steps, words[: int(1.5 * sample_rate)]]).astype("<i2")


def test_a_trained_model_detects_as_in_python(tmp_path):
    export_c(model := load_demo_model(), tmp_path)
    program = compile_sources(tmp_path, "-O2", "-march=native", "-std=gnu99")
    stream = create_extreme_stream(model.sample_rate)
    expected = detect_in_python(model, stream)
    assert len(expected) >= len(list_recordings())
    assert run_program(program, stream) == format_detections(expected)
    assert run_program(program, stream[:0]) == ""
    assert subprocess.run([program, "--threshold", "2"], capture_output=True).returncode == 2


@pytest.mark.parametrize(("seed", "sample_rate"), [(0, 8000), (1, 16_000), (5, 8000)])
def test_any_network_and_any_word_detect_as_in_python_under_sanitizers(seed, sample_rate, tmp_path):
    export_c(model := create_random_model(seed, sample_rate, UNUSUAL_WORDS), tmp_path)
    program, stream = compile_sources(tmp_path, *SANITIZERS), create_extreme_stream(sample_rate)
    expected = detect_in_python(model, stream, threshold=0)
    assert len(expected) > 10
    assert run_program(program, stream, "--threshold", "0") == format_detections(expected)


def test_every_word_is_stored_as_utf_8(tmp_path):
    export_c(create_random_model(0, 8000, UNUSUAL_WORDS), tmp_path)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "islands_model.h"\n'
        "int main(void) { for (int i = 0; i < ISLANDS_WORD_COUNT; i++) puts(islands_words[i]); }\n"
    )
    output = subprocess.check_output([compile_sources(tmp_path)]).decode()
    assert tuple(output.splitlines()) == UNUSUAL_WORDS


def test_a_users_main_is_kept_and_may_pass_chunks_of_any_length(tmp_path):
    (tmp_path / "main.c").write_text(CHUNKED_MAIN)
    export_c(create_random_model(0, 8000, UNUSUAL_WORDS), tmp_path)
    footprint = export_c(model := load_demo_model(), tmp_path)
    stream = create_stream(list_recordings(), model.sample_rate)
    size, *lines = run_program(compile_sources(tmp_path, *SANITIZERS), stream).splitlines()
    assert int(size) == footprint.state_bytes
    assert lines == [f"{round(25 * d.end)} {d.word}" for d in detect_in_python(model, stream)]


def test_the_stated_footprint_matches_a_cortex_m4_build(tmp_path):
    if not shutil.which("arm-none-eabi-gcc"):
        pytest.skip("needs arm-none-eabi-gcc")
    footprint = export_c(create_random_model(2, 16_000, UNUSUAL_WORDS), tmp_path)
    flash, static_ram, stack = measure_firmware(tmp_path, TARGETS["Cortex-M4F, -Os"])
    assert flash == pytest.approx(footprint.constant_bytes + footprint.code_bytes, rel=0.1)
    assert static_ram + stack <= footprint.state_bytes + footprint.stack_bytes < 12_000


@pytest.mark.parametrize(("name", "target"), [("islands_model.c", "."), ("file", "file")])
def test_a_users_file_is_not_overwritten(name, target, tmp_path):
    (tmp_path / name).write_text("user")
    with pytest.raises(InputError, match=name):
        export_c(create_random_model(0, 8000, UNUSUAL_WORDS), tmp_path / target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["user"]
