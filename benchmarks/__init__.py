"""Scripts that measure the tool. Tests import quick slices of the simulations."""
