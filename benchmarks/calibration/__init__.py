"""How often the 95% intervals cover the truth. Each module of `problems` lists its ``CASES``."""
