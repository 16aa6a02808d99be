"""Published measurements, as data frames.

CARS has road tests of 32 cars (Motor Trend 1974; Henderson and Velleman 1981). PLANTS has the CO2
uptake of 12 grass plants at seven concentrations (Potvin, Lechowicz and Tardif 1990).
"""

import re

import pandas

from tests.data.samples import DRUG_1, DRUG_2

_CARS = """
mpg 21 21 22.8 21.4 18.7 18.1 14.3 24.4 22.8 19.2 17.8 16.4 17.3 15.2 10.4 10.4 14.7 32.4 30.4 33.9
    21.5 15.5 15.2 13.3 19.2 27.3 26 30.4 15.8 19.7 15 21.4
cyl 6 6 4 6 8 6 8 4 4 6 6 8 8 8 8 8 8 4 4 4 4 8 8 8 8 4 4 4 8 6 8 4
hp 110 110 93 110 175 105 245 62 95 123 123 180 180 180 205 215 230 66 52 65 97 150 150 245 175 66
    91 113 264 175 335 109
drat 3.9 3.9 3.85 3.08 3.15 2.76 3.21 3.69 3.92 3.92 3.92 3.07 3.07 3.07 2.93 3 3.23 4.08 4.93 4.22
    3.7 2.76 3.15 3.73 3.08 4.08 4.43 3.77 4.22 3.62 3.54 4.11
wt 2.62 2.875 2.32 3.215 3.44 3.46 3.57 3.19 3.15 3.44 3.44 4.07 3.73 3.78 5.25 5.424 5.345 2.2
    1.615 1.835 2.465 3.52 3.435 3.84 3.845 1.935 2.14 1.513 3.17 2.77 3.57 2.78
qsec 16.46 17.02 18.61 19.44 17.02 20.22 15.84 20 22.9 18.3 18.9 17.4 17.6 18 17.98 17.82 17.42
    19.47 18.52 19.9 20.01 16.87 17.3 15.41 17.05 18.9 16.7 16.9 14.5 15.5 14.6 18.6
am 1 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 1 1 0 0 0 0 0 1 1 1 1 1 1 1
"""
_PLANTS = """
Qn1 16 30.4 34.8 37.2 35.3 39.2 39.7
Qn2 13.6 27.3 37.1 41.8 40.6 41.4 44.3
Qn3 16.2 32.4 40.3 42.1 42.9 43.9 45.5
Qc1 14.2 24.1 30.3 34.6 32.5 35.4 38.7
Qc2 9.3 27.3 35 38.8 38.6 37.5 42.4
Qc3 15.1 21 38.1 34 38.9 39.6 41.4
Mn1 10.6 19.2 26.2 30 30.9 32.4 35.5
Mn2 12 22 30.6 31.8 32.4 31.1 31.5
Mn3 11.3 19.4 25.8 27.9 28.5 28.1 27.8
Mc1 10.5 14.9 18.1 18.9 19.5 22.2 21.9
Mc2 7.7 11.4 12.3 13 12.5 13.7 14.4
Mc3 10.6 18 17.9 17.9 17.9 18.9 19.9
"""


def _rows(text):
    rows = map(str.split, re.split(r"\n(?! )", text.strip()))
    return {name: [*map(float, values)] for name, *values in rows}


CARS = pandas.DataFrame(_rows(_CARS))
PLANTS = pandas.DataFrame(
    [
        (
            plant,
            "Quebec" if plant[0] == "Q" else "Mississippi",
            "chilled" if plant[1] == "c" else "nonchilled",
            *measured,
        )
        for plant, uptakes in _rows(_PLANTS).items()
        for measured in zip((95, 175, 250, 350, 500, 675, 1000), uptakes, strict=True)
    ],
    columns=["Plant", "Type", "Treatment", "conc", "uptake"],
)
SLEEP = pandas.DataFrame(
    {"extra": DRUG_1 + DRUG_2, "group": [1] * 10 + [2] * 10, "ID": [*range(10)] * 2}
)
