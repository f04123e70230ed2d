"""Credible sets and hypothesis tests, as decisions (Geweke 2005, 2.5)."""

from decision.sets.credible import credible_set, credible_sets
from decision.sets.hypotheses import HypothesisTest, hypothesis_test
from decision.sets.result import CredibleSet

__all__ = ["CredibleSet", "HypothesisTest", "credible_set", "credible_sets", "hypothesis_test"]
