"""The catalogue: one declaration per model, holding laws and priors only."""
