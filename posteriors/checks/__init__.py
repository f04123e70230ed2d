"""Tests of simulators and of models."""

from posteriors.checks.joint import JointTest, joint_distribution_test

__all__ = ["JointTest", "joint_distribution_test"]
