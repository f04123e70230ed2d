"""Losses, and the actions that minimise their simulated risk."""
