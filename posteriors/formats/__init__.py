"""Reading and writing draws and tables."""

__all__: list[str] = []
