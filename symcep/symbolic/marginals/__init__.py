"""From the declared laws to the statistic's own law under each hypothesis."""
