# case: continuous
from .iql import update

__all__ = ["update"]
