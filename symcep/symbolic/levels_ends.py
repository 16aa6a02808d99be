from symcep.symbolic.levels import MONOTONE, explicit_ends, inverse

__all__ = ["MONOTONE", "explicit_ends", "inverse"]
