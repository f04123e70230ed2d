"""Independent finite states, and Markov chains."""

from posteriors.models.states.chain_fit import MarkovChainFit
from posteriors.models.states.finite import FiniteStates, FiniteStatesFit
from posteriors.models.states.markov import MarkovChain

__all__ = ["FiniteStates", "FiniteStatesFit", "MarkovChain", "MarkovChainFit"]
