# case: continuous
from .sac import update

__all__ = ["update"]
