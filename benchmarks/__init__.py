"""Speed beside the peers, and the long studies of calibration and correctness."""
