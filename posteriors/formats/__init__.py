"""Reading and writing draws and tables."""

from posteriors.formats.tables import read_table, write_table

__all__ = ["read_table", "write_table"]
