"""The joint log returns of several assets, and scenarios for a portfolio of them."""

from posteriors.models.returns.fit import ReturnsFit
from posteriors.models.returns.model import MultivariateReturns

__all__ = ["MultivariateReturns", "ReturnsFit"]
