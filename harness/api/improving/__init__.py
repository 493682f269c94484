"""`judge improve`: chooses a better judge on dev labels, and confirms it on test labels."""
