"""The embedded judge: a GGUF model that llama.cpp runs on this machine's CPU.

A model's name is `DEFAULT_MODEL` or the path of a GGUF file, without the `local/` prefix.
"""

from harness.embedded.engine import PromptTooLong, complete, load, unload
from harness.embedded.models import DEFAULT_MODEL, identity

__all__ = ["DEFAULT_MODEL", "PromptTooLong", "complete", "identity", "load", "unload"]
