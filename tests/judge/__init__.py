"""Random models, and a judge of symcep's answers that shares no code with it."""
