"""Hours of sleep gained by ten patients under two drugs (Cushny and Peebles 1905; Student 1908)."""

DRUG_1 = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
DRUG_2 = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
PAIRED_T, PAIRED_LOG_B01 = 4.06212768338204, -2.91317694056426
UNPAIRED_T, UNPAIRED_LOG_B01 = -1.86081346748685, 0.0200852497102294

# Two small groups, as (group, value), and their pooled t.
SIX = [("a", 4.1), ("a", 5.3), ("a", 4.8), ("b", 6.2), ("b", 7.1), ("b", 6.6)]
SIX_T = -4.37170043643
