"""Human labels: which items to label, how people give them, and how they join a run."""
