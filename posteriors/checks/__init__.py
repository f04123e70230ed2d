"""Tests of simulators and of models."""

from posteriors.checks.density import DensityRatioTest, density_ratio_test
from posteriors.checks.joint import JointTest, joint_distribution_test
from posteriors.checks.predictive import PredictiveCheck, posterior_check, prior_check

__all__ = [
    "DensityRatioTest",
    "JointTest",
    "PredictiveCheck",
    "density_ratio_test",
    "joint_distribution_test",
    "posterior_check",
    "prior_check",
]
