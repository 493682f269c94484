"""The usual way to carry a judge's calls, and how many it carries at once."""

from harness.grading.definition import Definition
from harness.grading.wire import Transport

HOSTED_CONCURRENCY = 64


def most_in_flight(definition: Definition) -> int:
    return definition.concurrency or (1 if definition.is_local else HOSTED_CONCURRENCY)


def direct_transport(definition: Definition) -> Transport:
    from harness.grading.client import Client

    return Client(definition)
