"""When a total of costs is unknown. One that leaves out an unpriced model would look smaller."""

from harness.grading.replies import GRADED


def is_unpriced(status: str, cost: float | None) -> bool:
    """A call that failed, such as one that timed out, may lack a cost at a known price."""
    return cost is None and status == GRADED
