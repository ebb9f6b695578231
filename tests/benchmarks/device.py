"""Flash, RAM and speed of an exported model: python -m tests.benchmarks.device MODEL RECORDING

RECORDING holds one word. Needs gcc and arm-none-eabi-gcc with newlib.
"""

import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from recognizer import Detector, Model, export_c
from recognizer.audio.decoding import read_word
from tests.benchmarks.markdown import print_header, print_row
from tests.toy import COMMAND

STREAM_SECONDS = 3600
TARGETS = {
    "Cortex-M4F, -Os": "-Os -mfloat-abi=hard -mfpu=fpv4-sp-d16",
    "Cortex-M4F, -O2": "-O2 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
    "Cortex-M4 without an FPU, -Os": "-Os -mfloat-abi=soft",
}
ARM_FLAGS = (
    "-std=c99 -mcpu=cortex-m4 -mthumb -ffunction-sections -fdata-sections -fstack-usage "
    "--specs=nano.specs -nostartfiles -Wl,--gc-sections,--entry=run_firmware"
)
FIRMWARE = """
#include "islands_model.h"
static islands_detector detector;
const char *volatile word;
static void store_word(const islands_detection *d, void *data) { word = islands_words[d->word]; }
void run_firmware(const int16_t *samples, size_t count) {
    islands_init(&detector, ISLANDS_DEFAULT_THRESHOLD);
    islands_process(&detector, samples, count, store_word, NULL);
    islands_flush(&detector, store_word, NULL);
}
"""


def measure_firmware(directory, flags):
    """Return the bytes of flash, of static RAM, and of all our functions' stack frames together."""
    (directory / "firmware.c").write_text(FIRMWARE)
    command = f"arm-none-eabi-gcc {ARM_FLAGS} {flags} firmware.c islands_model.c -lm -o arm.elf"
    subprocess.run(command.split(), cwd=directory, check=True)
    output = subprocess.check_output(["arm-none-eabi-size", directory / "arm.elf"], text=True)
    text, data, bss = map(int, output.splitlines()[1].split()[:3])
    frames = re.findall(r"\t(\d+)\t", next(directory.glob("*islands_model.su")).read_text())
    return text + data, data + bss, sum(map(int, frames))


def measure_command(command, input_path="/dev/null"):
    """Return the CPU seconds of `command`."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with Path(input_path).open("rb") as file:
        subprocess.run(command, stdin=file, stdout=subprocess.DEVNULL, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure_detector(model, samples, chunk_seconds):
    """Return the CPU seconds that a `Detector` takes for `samples`."""
    detector, chunk_length = Detector(model), int(chunk_seconds * model.sample_rate)
    detector.process(samples[: model.sample_rate])
    start_time = time.process_time()
    for start in range(0, len(samples), chunk_length):
        detector.process(samples[start : start + chunk_length])
    return time.process_time() - start_time


def print_speeds(model, model_path, recording, directory):
    period = np.pad(read_word(recording, model.sample_rate), (0, model.sample_rate)) * 16_000
    samples = np.resize(period, STREAM_SECONDS * model.sample_rate)
    samples = (samples + np.random.default_rng(0).normal(0, 100, len(samples))).astype("<i2")
    samples.tofile(stream_path := directory / "stream.raw")
    seconds = {
        f"`Detector`, chunks of {length} s": measure_detector(model, samples, length)
        for length in (1, 0.1)
    }
    detect = [*COMMAND, "detect", model_path, "-"]
    seconds["`islands detect`, with its start"] = measure_command(detect, stream_path)
    for level in ("-O2", "-O0"):
        command = f"gcc {level} main.c islands_model.c -lm -o detect"
        subprocess.run(command.split(), cwd=directory, check=True)
        seconds[f"C, gcc {level}"] = measure_command([directory / "detect"], stream_path)
    print_header("One hour of audio", "Times real time")
    for name, value in seconds.items():
        print_row(name, f"{STREAM_SECONDS / value:,.0f}")
    recognize = [*COMMAND, "recognize", model_path, recording]
    median = np.median([measure_command(recognize) for _ in range(5)])
    print(f"\n`islands recognize` of one file: {median:.2f} CPU seconds")


def main(model_path, recording):
    model = Model.load(model_path)
    with tempfile.TemporaryDirectory() as name:
        print(export_c(model, directory := Path(name)))
        print_header("Build", "Flash", "Static RAM", "Stack, at most")
        for target, flags in TARGETS.items():
            print_row(target, *(f"{size:,}" for size in measure_firmware(directory, flags)))
        print_speeds(model, model_path, recording, directory)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
