from symcep.symbolic.levels import closed_forms

__all__ = ["closed_forms"]
