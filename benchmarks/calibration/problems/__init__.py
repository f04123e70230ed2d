"""Problems with known answers, one module for each topic."""
