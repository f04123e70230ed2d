"""Real problems taken from data to a recommendation."""
