"""Reading and writing draws and tables."""

from posteriors.formats.draws_files import read_draws
from posteriors.formats.tables import read_table, write_table

__all__ = ["read_draws", "read_table", "write_table"]
