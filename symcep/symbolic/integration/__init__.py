"""Integrals and sums of positive functions over regions, in closed form where a rule fits."""
