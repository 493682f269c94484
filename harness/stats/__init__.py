"""Statistics: arrays in, Estimate out. No I/O."""
