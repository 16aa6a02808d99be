"""Tests on data, planning, plots and reports, built on the generated modules."""
