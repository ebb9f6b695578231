"""A run's winner, retrained without its held-out speakers, and the recordings of those."""

from cli.settings import load_run_settings
from islands import open_run
from recognizer import Recognizer
from recognizer.audio.clips import read_signals
from recognizer.corpus import list_source


def load_held_out(run_directory):
    """Return the model, and (word, signal) pairs that include the words that the run excluded."""
    settings, best = load_run_settings(run_directory), open_run(run_directory).best
    problem = Recognizer.from_settings(settings)
    space = next(space for space in problem.spaces if space.kind == best.kind)
    recipe = problem.matcher.codec.decode_genome(space, best.genes.astype(space.dtype))
    layers = problem.matcher.train_recipe(recipe)
    model = problem.assessor.retrain_model(recipe, layers, problem.dataset.search)
    speakers = problem.dataset.get_speaker_names(problem.dataset.held_out)
    index = list_source(settings.source, settings.data.model_copy(update={"exclude": ()}))
    items = [item for item in index.items if item.speaker in speakers]
    signals = read_signals([index.get_clip(item) for item in items], model.sample_rate)
    return model, [(item.word, signal) for item, signal in zip(items, signals, strict=True)]
