"""Models whose statistic is a vector, from the declaration to the document."""
