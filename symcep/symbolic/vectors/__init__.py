"""Models whose statistic is several numbers; start at `derivation`."""
