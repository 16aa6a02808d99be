"""The integrals and series that no kernel removes, as the named functions that textbooks have.

These forms are for people to read. The back ends keep the integrals, whose logarithms stay accurate
at parameters where the functions overflow, and the theorems on the shape of B need the mixtures.
"""

from symcep.symbolic.integration.textbook.forms import ClosedForm, closed_form, closed_forms

__all__ = ["ClosedForm", "closed_form", "closed_forms"]
