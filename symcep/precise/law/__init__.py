"""The law of B at one design, and the test that follows from it.

`interface` says what the test needs of that law, and `rule` gives r, a and the decision from that
alone. The other modules implement it for a statistic that is one number.
"""
