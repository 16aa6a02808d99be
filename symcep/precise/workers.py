"""Sharing work among processes."""

from symcep.workers import cores, mapped

__all__ = ["cores", "mapped"]
