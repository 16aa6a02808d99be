"""Tests on the columns of a table, as `symcep test` runs them. Start at `study`."""
