"""A run on disk: its items, every reply, and a copy of the judge that gave them."""
