"""The errors that users see as one message."""


class InputError(ValueError):
    """The input or the settings are wrong. The message names the source, the value and the fix."""


class RunError(RuntimeError):
    """A run could not continue, for a reason other than its input."""


class EvaluationWarning(RuntimeWarning):
    """Some evaluations of a run failed. The memo's `error` column has each reason."""
