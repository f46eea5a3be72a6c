"""Pairs written for these tests, one a line. `==` must agree and `!=` must differ, both ways."""

import pytest

from tiebreak.compare import same
from tiebreak.review.settings import AnswerField


def pairs(table):
    rows = [line.strip() for line in table.strip().splitlines()]
    return pytest.mark.parametrize("row", rows)


def check(row, **field):
    agrees = "  ==  " in row
    a, b = row.split("  ==  " if agrees else "  !=  ")
    assert same(a, b, AnswerField(**field)) is agrees
    assert same(b, a, AnswerField(**field)) is agrees


@pairs(r"""
    1,234,567  ==  1234567
    12 500  ==  12500.00
    12,34,567  ==  1234567
    1.234,56  ==  1,234.56
    3,75  ==  3.75
    .25  ==  1/4
    2.50  ==  2.5
    −7  ==  -7
    +7  ==  7
    ４２  ==  42
    ٤٢  ==  42
    forty-two  ==  42
    2½  ==  2.5
    -2 3/4  ==  -2.75
    6/8  ==  3/4
    \dfrac34  ==  0.75
    3\frac{1}{4}  ==  13/4
    6.02e23  ==  6.02 × 10^{23}
    6.02×10²³  ==  6.02E+23
    1.2 million  ==  1,200,000
    41{,}000  ==  41,\!000
    **17**  ==  The answer is 17.
    -5  !=  5
    711  !=  11
    1,234  !=  1.234
    1,234  !=  1, 234
    0,125  !=  125
    2²  !=  22
    5!  !=  5
    (500)  !=  500
    (500)  !=  -500
    <5  !=  5
    5+  !=  5
    ~5  !=  5
    5 or more  !=  5
    about 5  !=  5
    5 million  !=  5
    1/3  !=  0.333333333333
    3.14159  !=  3.1416
    9007199254740993  !=  9007199254740992
    1e-30  !=  0
    1e-30  !=  2e-30
    1/0  !=  2/0
    0.333...  !=  0.333
    \boxed{1}\boxed{2}  !=  12
""")
def test_numbers_agree_on_their_exact_value(row):
    check(row)


@pairs(r"""
    1.10  !=  1.1
    Python 3.10  !=  Python 3.1
    1.2.0  !=  1.2
    007  !=  7
    02134  !=  2134
    120/80  !=  90/60
    120/80 mmHg  !=  90/60 mmHg
    3+4  !=  4+3
    Gleason 3+4  !=  Gleason 4+3
    10-12  !=  11-13
    3-0  !=  3
    1920×1080  !=  1080×1920
    2x4  !=  4x2
    3:1  !=  6:2
    1,5  !=  1,50
    B12  !=  12B
    E11.9  !=  E11.90
    C/C  !=  T/T
    1011_2  !=  1011
    1011_2  !=  1011_3
    1011_2  ==  1011_{2}
""")
def test_names_made_of_digits_are_not_read_as_numbers(row):
    check(row)


@pairs(r"""
    5mg  ==  5 milligrams
    5000 mg  ==  5 g
    1.5 hours  ==  90 min
    2 years  ==  24 months
    60 km/h  ==  60 kilometres per hour
    9 m²  ==  9 square meters
    37 °C  ==  37 degrees Celsius
    five apples  ==  5 apples
    $1,200.50  ==  1200.5 USD
    -$40  ==  $-40
    $3.2M  ==  3.2 million dollars
    €9,50  ==  9.5 euros
    \$15  ==  15
    35^\circ  ==  35
    7\text{ cm}  ==  7
    7\,\text{cm}^2  ==  7 cm^2
    40%  ==  40 per cent
    40\%  ==  0.4
    40%  !=  40
    40%  !=  40 percentage points
    5 mg  !=  5 g
    5 mg  !=  5 Mg
    5 mg  !=  5
    5 m  !=  5 M
    5 m  !=  5 million
    5k  !=  5
    5 mW  !=  5 MW
    5 Mbps  !=  5 MBps
    5 mm  !=  5 m^2
    5 mg/kg  !=  5 mg
    5 mg daily  !=  5 mg weekly
    $1,000/month  ==  $1000 per month
    10 mg/day  !=  70 mg/week
    €1.500  !=  €1.50
    $5  !=  €5
    $5  !=  C$5
    £5  !=  5 lb
    $5 and $6  !=  5 and €6
    30 days  !=  1 month
    30 days  !=  30 business days
    20 °C  !=  20 °F
    500 BC  !=  500
    7\text{ cm}  !=  7\text{ m}
    7\text{ million}  !=  7
    7\text{ or more}  !=  7
""")
def test_units_and_currencies_count(row):
    check(row)


@pairs("""
    2024-03-09  ==  March 9th, 2024
    9 Mar 2024  ==  2024/3/9
    25/12/2023  ==  12/25/2023
    03/04/2024  ==  3/4/2024
    2024年3月9日  ==  the 9th of March 2024
    Sept. 2020  ==  September 2020
    5:15 p.m.  ==  17:15
    12 am  ==  00:00
    03/04/2024  !=  04/03/2024
    03/04/2024  !=  March 4, 2024
    03/04/2024  !=  3 April 2024
    03/04/2024  !=  03.04.2024
    2024-03-04  !=  2024-04-03
    March 2024  !=  March 1, 2024
    March 9  !=  March 9, 2024
    before March 9, 2024  !=  March 9, 2024
    2023-02-30  !=  2023-03-02
    5:15  !=  5:15 pm
    12 am  !=  12 pm
""")
def test_dates_agree_only_where_they_have_one_reading(row):
    check(row)


@pairs(r"""
    Yes.  ==  TRUE
    no  ==  False
    (C)  ==  c
    Option B  ==  \text{(B)}
    The Hague  ==  the hague.
    "Lisbon"  ==  LISBON
    U.S.A.  ==  USA
    Austin, Texas  ==  austin texas
    non-compete clause  ==  Non compete clause
    Paul McCartney  ==  paul mccartney
    O’Neill  ==  O'Neill
    МОСКВА  ==  Москва
    東京。  ==  東京
    in the liver  ==  liver
    Dr. Ada Okafor  ==  Ada Okafor
    J. R. Okafor  ==  Jane Rose Okafor
    World Health Organization (WHO)  ==  WHO
    liable  !=  not liable
    liable  !=  liable?
    No, treatment needed  !=  No treatment needed
    yes  !=  yes, unless waived
    yes  !=  1
    C++  !=  C
    C#  !=  C
    A+  !=  A-
    A positive  !=  positive
    a few  !=  few
    .NET  !=  NET
    CO  !=  Co
    Aa  !=  aa
    getUser  !=  getuser
    ls -R  !=  ls -r
    /tmp/Data  !=  /tmp/data
    __init__  !=  init
    año  !=  ano
    Maße  !=  Masse
    कम  !=  काम
    re-sign  !=  resign
    listen  !=  silent
    on  !=  no
    $listen$  !=  $silent$
    \text{tea}  !=  \text{eat}
    $tea$  !=  $eat$
    dog bites man  !=  man bites dog
    in breach  !=  breach
    in the house  !=  on the house
    John Adams  !=  John Quincy Adams
    Jane Rose Okafor  !=  John Roy Okafor
    Mr. Sam Okafor  !=  Mrs. Sam Okafor
    heart failure (NOT)  !=  heart failure
    chronic kidney disease (CKD)  !=  chronic kidney damage (CKD)
    A  !=  A, B
    A and B  !=  A or B
    ...  !=  ?
""")
def test_words_agree_apart_from_case_and_punctuation_that_mean_nothing(row):
    check(row)


@pairs(r"""
    (1, 2)  ==  \left(1,\ 2.0\right)
    \{3, 1, 2\}  ==  {1,2,3}
    1, 2  ==  \{2, 1\}
    4, 6 and 9  ==  4,6,9
    1,000, 2,000  ==  1000, 2000
    ["oak", "Elm"]  ==  oak, elm
    []  ==  [ ]
    \emptyset  ==  \{\}
    \pm 3  ==  -3, 3
    x = 2 or x = 7  ==  7, 2
    x = 5  ==  5
    y = 1, x = 2  ==  (x, y) = (2, 1)
    x = 2, y = 1  ==  (2, 1)
    x >= 4  ==  4 \le x
    2 < x \le 6  ==  x \in (2, 6]
    x < 0 or x > 1  ==  (1, \infty) \cup (-\infty, 0)
    \begin{pmatrix} 1 \\ 2 \end{pmatrix}  ==  (1, 2)
    \begin{bmatrix} 1 & 0.5 \\ 2 & 3 \end{bmatrix}  ==  \begin{pmatrix}1&1/2\\2&3\\\end{pmatrix}
    \frac{2}{3} \approx 0.67  ==  2/3
    (1, 2)  !=  (2, 1)
    (1, 2)  !=  [1, 2]
    (1, 2]  !=  [1, 2)
    (1, 2)  !=  \{1, 2\}
    1, 2, 3  !=  3, 2, 1
    1, 1, 2  !=  \{1, 2, 2\}
    3 or 4  !=  3 and 4
    \pm 3  !=  3
    x = 5  !=  y = 5
    x = 5  !=  X = 5
    x \ne 5  !=  5
    x \approx 5  !=  5
    x < 5  !=  x \le 5
    x < 5  !=  y < 5
    |x| < 5  !=  (-\infty, 5)
    x = 1, y = 2  !=  x = 2, y = 1
    y = 1, x = 2  !=  (1, 2)
    x < 0 or x > 1  !=  x < 0 and x > 1
    A > B > C  !=  A > C > B
    x = 2x + 1  !=  2x + 1
    x + y = 0  !=  0
    (1, 2), (3, 4)  !=  (1, 4), (3, 2)
    \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}  !=  \begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix}
    \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}  !=  \begin{vmatrix} 1 & 2 \\ 3 & 4 \end{vmatrix}
""")
def test_answers_with_parts_keep_their_order_brackets_and_names(row):
    check(row)


@pairs(r"""
    \sqrt{50}  ==  5\sqrt2
    sqrt(8)/2  ==  √2
    \frac{1}{\sqrt3 - 1}  ==  \frac{\sqrt3 + 1}{2}
    \sqrt{3 + 2\sqrt2}  ==  1 + \sqrt2
    2^{10}  ==  1,024
    2^-1  ==  0.5
    x**2 - 1  ==  (x-1)(x+1)
    n(n+1)/2  ==  \frac{n^2+n}{2}
    a + b  ==  b + a
    ad - bc  ==  -cb + da
    0.1x + 0.2x  ==  0.3x
    \sin 2x  ==  2\sin x\cos x
    \ln 8  ==  3\ln 2
    \log_2 32  ==  5
    e^{i\pi}  ==  -1
    (1+i)^2  ==  2i
    3pi/4  ==  \frac{3\pi}{4}
    \binom{5}{2}  ==  10
    2\binom{5}{2}  ==  20
    \lfloor 7/2 \rfloor  ==  3
    2\theta  ==  θ + θ
    +\infty  ==  ∞
    2 \pm \sqrt{8}  ==  2 - 2\sqrt2, 2 + 2\sqrt2
    \sqrt{12}\text{ cm}  ==  2\sqrt3
    y = 3x - 6  ==  6x - 2y = 12
    2x < 6  ==  -x > -3
    4 \cdot 6 = 24  ==  24
    4 \cdot 6 = 25  !=  25
    $2(3)$  !=  5
    \sqrt2  !=  1.41421356237309504880168872420969807856967187537694
    \pi  !=  22/7
    10^{100} + 1  !=  10^{100}
    \sqrt{10^{200} + 1}  !=  10^{100}
    1 + e^{-1000}  !=  1
    \sqrt{x^2}  !=  x
    |z|^2  !=  z^2
    x^2  !=  X^2
    x^2  !=  y^2
    I^2  !=  -1
    1/x^2y  !=  \frac{1}{x^2y}
    \ln|x|/2  !=  \ln(|x|/2)
    1/2 \cdot \sin x  ==  \frac{\sin x}{2}
    2^3^2  !=  64
    \frac{dy}{dx}  !=  \frac{y}{x}
    \sin x \cdot y  !=  \sin(xy)
    \sin(x) \cdot y  !=  \sin(xy)
    \ln 2/2  !=  0
    \ln(2)/2  ==  \frac{\ln 2}{2}
    \sin x \cdot \cos x  ==  \cos x \sin x
    x_1 + x_2  ==  x_2 + x_1
    2 mm^3  !=  2 m^4
    f(x)g(y) + 1  !=  1 + f(y)g(x)
    $a$  !=  $A$
    \log x  !=  \ln x
    f(x + y) \cdot 2  !=  2fx + 2fy
    1/2x  !=  \frac{1}{2x}
    1/2x  !=  \frac{x}{2}
    $5!!$  !=  120!
    \sin 30^\circ  !=  \sin 30
    \sqrt{12}\text{ cm}  !=  2\sqrt3\text{ m}
    \frac{1}{0}  !=  \frac{2}{0}
    \infty  !=  -\infty
    \infty - \infty  !=  0
    2x < 6  !=  -x < -3
    x^2 = x  !=  x = 1
    x^2 = 4  !=  y^2 = 4
    \mathbb{R}  !=  \mathbb{Z}
    \vec{a} \times \vec{b}  !=  \vec{a} \cdot \vec{b}
    a \times b  !=  a \cdot b
    A \cdot B  !=  B \cdot A
    \overline{AB}  !=  \overline{BA}
    0.\overline{3}  !=  0.3
    0.\overline{3}  ==  \frac13
""")
def test_expressions_agree_when_algebra_shows_them_equal(row):
    check(row)


@pairs("""
    1.10  ==  1.1
    007  ==  7
    120/80  ==  90/60
    5 mg  !=  5 g
""")
def test_a_number_field_reads_every_spelling_as_a_number(row):
    check(row, type="number")


@pairs(r"""
    100  ==  99
    1 kg  ==  995 g
    \pi  ==  3.14
    (1, 200)  ==  (1, 201)
    100  !=  98.9
    0  !=  0.000001
    100 kg  !=  100 g
    2024-03-09  !=  2024-03-10
""")
def test_tolerance_is_relative_to_the_larger_number(row):
    check(row, tolerance=0.01)


@pairs("""
    3+4  ==  7
    xyz  ==  zyx
    Even  ==  even
    a  !=  A
    listen  !=  silent
""")
def test_a_maths_field_needs_no_latex_to_read_a_formula(row):
    check(row, type="math")


@pairs("""
    Net Thirty.  ==  net thirty
    1.0  !=  1
    1/2  !=  0.5
    yes  !=  true
""")
def test_a_text_field_compares_only_words(row):
    check(row, type="text")


@pairs("""
    Y  ==  true
    0  ==  No.
    yes  !=  n
    maybe  !=  no
""")
def test_a_boolean_field_takes_short_forms(row):
    check(row, type="boolean")


@pairs("""
    HIGH  ==  high.
    (b)  ==  B
    1.0  !=  1
    yes  !=  true
""")
def test_two_choices_never_agree_however_alike(row):
    check(row, choices=("high", "B", "1", "1.0", "yes", "true"))


@pairs("""
    ["Oak", "1,000"]  ==  ["oak", "1000"]
    ["oak", "elm", "ash"]  ==  oak, elm, and ash
    []  ==  [ ]
    ["oak", "elm"]  !=  ["elm", "oak"]
    ["oak", "oak"]  !=  ["oak"]
    ["oak, elm"]  !=  ["oak", "elm"]
    []  !=  [""]
    []  !=  ,
""")
def test_a_list_field_keeps_order_and_repeats(row):
    check(row, type="list")


@pairs("""
    ["oak", "Elm"]  ==  ["elm", "oak", "oak"]
    oak; elm  ==  {elm, oak}
    [0.5, 2]  ==  ["2", "1/2"]
    ["oak", "elm"]  !=  ["oak"]
    Doe, Jo; Roe, Al  !=  Doe, Al; Roe, Jo
    ["5 mg"]  !=  ["5 Mg"]
    []  !=  ["oak"]
""")
def test_a_set_field_ignores_order_and_repeats(row):
    check(row, type="set")
