"""The output of `symcep derive --all`: one module and one document per model."""
