"""The usual way to carry a judge's calls, and how many it carries at once."""

from harness.grading.definition import Definition
from harness.grading.wire import Transport

HOSTED_CONCURRENCY = 64


def most_in_flight(definition: Definition) -> int:
    # Calls that queue at a server which takes one at a time would use up their timeout there.
    one_at_a_time = definition.is_local or definition.model.startswith("ollama")
    return definition.concurrency or (1 if one_at_a_time else HOSTED_CONCURRENCY)


def direct_transport(definition: Definition) -> Transport:
    from harness.grading.client import Client

    return Client(definition)
