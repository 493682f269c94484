"""Makes single attempts at a judge, through litellm or the embedded model.

litellm keeps its callbacks, cache, prices and settings in module globals, so two users in one
process disturb each other. Ours therefore runs in a child process: `process` is this end of the
pipe, `service` is the other, and only `operations` imports litellm.
"""

from harness.grading.client.batch import BatchClient
from harness.grading.client.live import Client

__all__ = ["BatchClient", "Client"]
