"""What the user declared, as plain records: laws, hypotheses, and the design with its domain."""
