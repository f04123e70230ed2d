"""What is known about simulated returns that their draws cannot show."""

from posteriors.accuracy import Sampling


class Compounded(str):
    """A note that draws are exp(log return) - 1, which settles what expectations exist."""

    heavy = False  # the log returns have Student-t tails, even given the parameters


class HeavyCompounded(Compounded):
    """The same, for log returns with Student-t tails."""

    heavy = True


def compounded(sampling: Sampling) -> Compounded | None:
    """That note, if these draws carry it."""
    return next((note for note in sampling.notes if isinstance(note, Compounded)), None)
