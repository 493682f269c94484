"""Asks the judge: builds calls, sends them through litellm, and reads the replies."""
