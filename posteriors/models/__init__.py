"""Ready-made models."""

__all__: list[str] = []
