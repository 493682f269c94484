"""Grade AI outputs with an LLM judge, and measure how far to trust it."""
