"""Bad input to the complex multilevel models gets an error that names the cause."""

import numpy as np
import pytest

import pymcmcpack as mp
from tests.support.fits import RUN, multilevel, schools

ROW = np.arange(240)
DATA = schools().assign(
    rare=np.where(ROW == 5, "odd", "usual"),
    few=ROW % 60 == 0,
    early=lambda frame: frame["y"].where(ROW < 120),
    late=lambda frame: frame["c"].where(ROW >= 120),
    floored=lambda frame: frame["y"].where(frame["region"] > 0, 0.0),
    nothing=np.nan,
    row=ROW,
)
LINE = {0: [1], 1: [0, 2], 2: [1, 3], 3: [2, 4], 4: [3]}
SPATIAL = "y ~ x + (1 | car(region))"

CASES = [
    ("y ~ x", {"variance": "~ rare"}, r"`rare` in `variance`.* 1 of the rows \(1005\)"),
    ("y ~ x + (1 | school)", {"variance": "~ few"}, "`few` in `variance`.* 4 of the rows"),
    ("floored ~ x", {"variance": "~ factor(region)"}, "48 of the rows.*too alike"),
    ("y ~ x", {"variance": "~ x + I(2 * x)"}, "collinear.*`variance`"),
    ("y ~ x", {"variance": "~ 0"}, "No term is left in the variance formula"),
    ("y ~ x", {"variance": "~ absent"}, "absent"),
    ("y ~ x", {"variance": "~ (1 | school)"}, "variance"),
    ("y ~ x", {"variance": "~ offset(t)"}, "variance"),
    ("y ~ x", {"variance": "~ t", "c0": 1}, "`c0`"),
    ("y ~ x", {"variance": "~ t", "b0": [0, 0, 0, 0]}, "there are 2 coefficients"),
    ("b ~ x", {"variance": "~ t", "family": "binomial"}, "`variance` is for"),
    ("cbind(y, c) ~ x", {"variance": "~ t"}, "`variance` is for"),
    ("cbind(y, c, I(y + c)) ~ x + (1 | school)", {}, r"singular: y, c, I\(y \+ c\)"),
    ("cbind(y, c, I(y + c + region)) ~ x + (1 | school)", {}, r"singular: y, c, I\(y \+ c \+ region\)"),
    ("cbind(y, region) ~ x + (1 | school)", {}, "singular: region"),
    ("cbind(y, I(2 * x)) ~ x", {}, r"singular: I\(2 \* x\)"),
    ("cbind(y, y) ~ x", {}, "different response"),
    ("cbind(y, nothing) ~ x", {}, "`nothing`"),
    ("cbind(y, f) ~ x", {}, "f: "),
    ("cbind(early, late) ~ x", {}, "No row has both of early, late"),
    ("cbind(c, early) ~ factor(region)", {}, r"T\.4\]\.early"),
    (f"cbind({', '.join(f'I(y + {k})' for k in range(11))}) ~ x", {}, "at most 10"),
    ("cbind(y, c) ~ x + (1 | row)", {}, "a level for every row"),
    ("cbind(y, c) ~ x", {"c0": 1}, "`c0`"),
    ("cbind(y, c) ~ x", {"d0": [[1, 2], [2, 1]]}, "`d0`.*positive definite"),
    ("cbind(y, c) ~ me(x, 0.1)", {}, r"me\(\) needs one linear predictor"),
    ("y ~ me(x, 5)", {}, "no less than its whole observed variance"),
    (SPATIAL, {}, "`neighbours` must have an entry"),
    (SPATIAL, {"neighbours": {"region": LINE | {0: [1, 4]}}}, "0 lists 4, but 4 doesn't list 0"),
    (SPATIAL, {"neighbours": {"region": LINE | {0: [0, 1]}}}, "its own neighbour"),
    (SPATIAL, {"neighbours": {"region": {0: [1], 1: [0]}}}, "no entry for 2, 3, 4"),
    (SPATIAL, {"neighbours": {"region": np.ones((4, 4))}}, "5 x 5"),
]


@pytest.mark.parametrize(("formula", "options", "message"), CASES)
def test_the_error_names_the_cause(formula, options, message):
    with pytest.raises(ValueError, match=message):
        mp.mcmc_multilevel(formula, DATA, **RUN, **options)


def test_what_a_model_cannot_give_is_refused():
    with pytest.raises(ValueError, match="nothing to impute"):
        mp.impute(multilevel())
    with pytest.raises(ValueError, match="multivariate"):
        mp.igls("cbind(y, c) ~ x + (1 | school)", DATA)


@pytest.mark.parametrize("seed", range(8))
def test_a_total_that_differs_only_by_its_groups_is_refused(seed):
    rng = np.random.default_rng(seed)
    g, h, (x, a, b) = rng.integers(12, size=300), rng.integers(9, size=300), rng.normal(size=(3, 300))
    total = a + b + rng.normal(size=12)[g] * x + rng.normal(size=9)[h]
    data = {"a": a, "b": b, "total": total, "x": x, "g": g, "h": h}
    with pytest.raises(mp.ImproperPosteriorError, match="singular: a, b, total"):
        mp.mcmc_multilevel("cbind(a, b, total) ~ x + (1 + x | g) + (1 | h)", data)
