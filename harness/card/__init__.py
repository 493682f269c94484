"""The Judge Report Card: how far to trust a judge, and whether the system clears its bar."""

from harness.card.build import make_card
from harness.card.model import Card

__all__ = ["Card", "make_card"]
