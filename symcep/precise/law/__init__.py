"""The laws of the statistic and of B at one design, and the test that follows from them."""
