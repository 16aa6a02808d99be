"""The answers of a plan as others get them: by simulation."""

STUDIES = 10_000
# The quickest way with pingouin: t statistics by NumPy, and only B by pingouin.
PINGOUIN_SIMULATION = f"""
import numpy, pingouin
samples = numpy.random.default_rng().normal(0.5, 1, ({STUDIES}, 74))
t = samples.mean(axis=1) / samples.std(axis=1, ddof=1) * 74**0.5
numpy.mean([pingouin.bayesfactor_ttest(x, 74, r=1) >= 19 for x in t.tolist()])
"""
