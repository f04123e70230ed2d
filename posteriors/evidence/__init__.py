"""Marginal likelihoods, and the comparison of models by them."""

from posteriors.evidence.comparison import ModelProbabilities, log_bayes_factor, model_probabilities

__all__ = ["ModelProbabilities", "log_bayes_factor", "model_probabilities"]
