"""What is known about simulated returns that their draws cannot show."""

from enum import Enum

from posteriors.accuracy import Sampling


class Compounded(Enum):
    """Draws are exp(log return) - 1, which settles what expectations exist.

    Each value is the note that says so. Saved draws are known by it, so keep its words.
    """

    STUDENT = "The log returns have Student-t tails, so simple returns have quantiles but no mean."
    NORMAL = (
        "The log returns are normal with an unknown variance, so powers of wealth, the mean among "
        "them, have infinite expectations, but only through variances that no draw reaches."
    )

    @property
    def heavy(self) -> bool:
        """Whether the log returns have Student-t tails, even given the parameters."""
        return self is Compounded.STUDENT


def compounded(sampling: Sampling) -> Compounded | None:
    """The kind that these draws' notes name; the heavier, for a pool of both."""
    return next((kind for kind in Compounded if kind.value in sampling.notes), None)
