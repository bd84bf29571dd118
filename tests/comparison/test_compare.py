import arviz as az
import numpy as np
import pytest

import pymcmcpack as mp
from pymcmcpack.comparison import loo
from tests.support.fits import AWKWARD, RUN, multilevel, schools


def regress(formula, data=None, **options):
    return mp.mcmc_regress(formula, schools() if data is None else data, **RUN, **options)


def test_differences_and_their_reading():
    fits = {"null": regress("y ~ 1"), "slopes": multilevel()}
    table = mp.compare(fits)
    assert table.loc["slopes", "DIC"] == mp.dic(multilevel())["DIC"]
    assert table["delta"].tolist() == [table["DIC"].iloc[0] - table["DIC"].iloc[1], 0]
    assert table["support"].tolist() == ["none", "substantial"]
    assert mp.compare(*fits.values()).index.tolist() == ["model1", "model2"]


def test_loo_in_blocks_is_arvizs(monkeypatch):
    monkeypatch.setattr(loo, "_BLOCK_VALUES", 50_000)
    fit = regress("y ~ x")
    found, expected = mp.compare(fit, loo=True).iloc[0], az.loo(mp.add_log_likelihood(fit), pointwise=True)
    rows, p = (expected.elpd_i, expected.p) if hasattr(expected, "elpd") else (expected.loo_i, expected.p_loo)
    total, error = rows.values.sum(), (rows.size * rows.values.var(ddof=1)) ** 0.5
    assert found[["elpd_loo", "elpd_se", "p_loo"]].tolist() == pytest.approx([total, error, p], rel=1e-6)


def test_loo_pairs_rows_by_label():
    table = mp.compare(regress("y ~ x"), regress("y ~ x", schools()[::-1]), loo=True)
    assert table["diff_se"].max() < 1e-3


def test_loo_warns_of_a_row_that_sways_the_fit():
    data = schools()[:20].copy()
    data.loc[1000, ["x", "y"]] = 5, -300
    with pytest.warns(UserWarning, match="high_k"):
        assert mp.compare(regress("y ~ x", data), loo=True)["high_k"].item() >= 1


@pytest.mark.parametrize(
    "other",
    [
        lambda: regress("y ~ x", schools()[1:]),
        lambda: regress("I(2 * y) ~ x"),
        lambda: regress("y ~ x", freq_weights=np.full(240, 2)),
    ],
)
def test_other_data_are_refused(other):
    with pytest.raises(ValueError, match="can't be compared"):
        mp.compare(regress("y ~ x"), other())
    assert "can't be compared" in mp.model_table(regress("y ~ x"), other()).to_text()


def test_one_trial_a_row_is_a_binary_response_but_more_are_not():
    binary, one, two = (
        mp.mcmc_logit(f"{y} ~ x", schools(), **RUN) for y in ("b", "cbind(b, 1 - b)", "cbind(b, 2 - b)")
    )
    assert mp.compare(binary, one)["delta"].max() < 1e-6
    with pytest.raises(ValueError, match="responses differ"):
        mp.compare(binary, two)


def test_model_table_lines_up_parameters():
    table = mp.model_table({"A": regress("y ~ x"), "B": multilevel()}, digits=2, labels={"x": "Intake"})
    frame = table.to_frame()
    assert frame.loc["beta[x]", ("B", "mean")] == pytest.approx(multilevel().posterior["beta"][..., 1].mean())
    assert np.isnan(frame.loc["Omega_school[x, x]", ("A", "mean")])
    mean, sd = frame.loc["beta[x]", "A"][["mean", "sd"]]
    assert f"| Intake | {mean:.2f} ({sd:.2f}) |" in table.to_markdown()
    assert "| Groups: school |  | 20 |" in table.to_markdown()
    with pytest.raises(ValueError, match="Did you mean 'x'"):
        mp.model_table(multilevel(), labels={"X": "Intake"})


def test_model_table_escapes_names_and_labels():
    table = mp.model_table({AWKWARD: multilevel()}, prob=0.9)
    latex = r"a\$b\_c\$ \textless{}i\textgreater{}\&\textbar{}\%\#\{\textbackslash{}x\}"
    assert table.to_latex().count(latex) == 2
    assert table.to_markdown().count(r"a\$b\_c\$ &lt;i>&amp;\|%#{\\x}") == 2
    assert "<i>" not in table.to_html()
    assert table.to_text().count(AWKWARD) == 2
