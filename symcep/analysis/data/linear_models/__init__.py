"""Tests of the terms of a linear model, from a formula."""
