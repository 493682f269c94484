"""Compare judges on the same answers, or systems under the same judge."""
