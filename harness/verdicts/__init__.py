"""The table that every statistic reads, and the rules by which a verdict follows from others."""
