import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from pymcmcpack.exceptions import DataWarning, FormulaError
from pymcmcpack.formula import as_frame, build_design, model_matrix

DATE_SPELLINGS = "{} March 2020", "Jan {}, 2020", "{}jan2020", "{}-Mar-20"
FORMULA = "y ~ x * f + n + b + factor(g) + (1 | h)"


def through(write, read):
    def convert(frame):
        file = io.BytesIO()
        write(frame, file)
        file.seek(0)
        return read(file)

    return convert


CONVERSIONS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "dictionary": lambda d: d.astype({"f": pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))}),
    "object": lambda d: d.astype(object),
    "decimal": lambda d: d.assign(x=d.x.map(Decimal)),
    "sparse": lambda d: d.astype({"x": "Sparse[float]", "g": "Sparse[int]"}),
    "mapping": lambda d: d.to_dict("list"),
    "polars": pl.from_pandas,
    "polars categorical": lambda d: pl.from_pandas(d).cast({"f": pl.Categorical, "n": pl.Int8}),
    "polars lazy": lambda d: pl.from_pandas(d).cast({"f": pl.Enum(["a", "b", "c"])}).lazy(),
    "repeated index": lambda d: d.set_axis([0, 1] * 12),
    "index of ids": lambda d: d.set_index(["h", "g"]),
    "excel": through(pd.DataFrame.to_excel, pd.read_excel),
    "stata": through(lambda d, file: d.drop(columns="b").to_stata(file), pd.read_stata),
}


@pytest.mark.parametrize("kind", CONVERSIONS)
def test_the_design_does_not_depend_on_the_kind_of_frame(data, kind):
    data = data.round(3).assign(b=data.z > 1.5, n=data.n.mask(data.index == 3), f=data.f.mask(data.index == 5))
    formula = FORMULA.replace(" + b", "") if kind == "stata" else FORMULA
    with pytest.warns(DataWarning, match=r"Dropped 2 of 24 rows .*f: 1; n: 1"):
        expected, found = (build_design(formula, frame) for frame in (data, CONVERSIONS[kind](data)))
    assert found.X.columns == expected.X.columns
    assert_array_equal(found.X.values, expected.X.values)
    assert_array_equal(found.groups[0].codes, expected.groups[0].codes)


def test_as_frame(data):
    assert_frame_equal(as_frame(pl.from_pandas(data[["x", "n"]])), data[["x", "n"]])
    with pytest.raises(ValueError, match="a has 1, b has 2"):
        as_frame({"a": [1], "b": [1, 2]})
    with pytest.raises(TypeError, match="not str"):
        as_frame("data.csv")


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (["1", "2", ".", "1"], r"na_values=\['\.'\]"),
        ([1.5, 2.5, "n/a", 1.5], "'n/a'"),
        (["1,5", "2", "3", "2"], "'1,5'.*decimal="),
        (["1,200", "950", "950", "950"], "'1,200'.*thousands="),
        (["5%", "6%", "5%", "5%"], "'5%'"),
        (["1.5", "2.5", "1.5", "1.5"], "to_numeric"),
        ([*map(str, range(30)), "<5"], "'<5'"),
        ([f"2020-01-{day:02}" for day in range(1, 20)], "to_datetime"),
        *(([spelling.format(day) for day in range(1, 20)], "to_datetime") for spelling in DATE_SPELLINGS),
        (["1.5", "2.5-", "0.5-", "1.5"], "'2.5-'"),
        ([f"{weight / 2} kg" for weight in range(30)], "'0.0 kg'"),
    ],
)
@pytest.mark.parametrize("formula", ["~ x", "x ~ 1"])
@pytest.mark.filterwarnings("ignore:.*If it means missing")
def test_numbers_held_as_text_are_refused(values, shown, formula):
    with pytest.raises(FormulaError, match=f"^x .*{shown}"):
        model_matrix(formula, {"x": values})
    assert model_matrix("factor(x)", {"x": values}).shape[1] == len(set(values))


def test_a_few_whole_numbers_as_text_are_a_factor():
    assert model_matrix("x", {"x": ["0", "1", "2", "3+"] * 5}).shape == (20, 4)


@pytest.mark.parametrize("formula", ["f", "(1 | f)"])
def test_levels_that_differ_in_case_or_space_are_shown(formula):
    with pytest.warns(DataWarning, match="'no', 'No '"):
        model_matrix(formula, {"f": ["no", "No ", "yes"]})


@pytest.mark.parametrize("marker", [".", "NA"])
def test_a_level_that_looks_like_a_missing_value_is_shown(marker):
    with pytest.warns(DataWarning, match=rf"na_values=\['{marker}'\].*Polars"):
        model_matrix("f", pl.read_csv(f"f\nno\n{marker}\nyes".encode()))


def test_text_with_a_level_for_most_rows_is_shown():
    with pytest.warns(DataWarning, match="30 levels in 30 rows: '9:00'"):
        model_matrix("t", {"t": [f"9:{minute:02}" for minute in range(30)]})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spelling", ["{}-{}", "{}{}A", "{}.{} to 5"])
def test_bands_and_codes_are_factors(spelling):
    assert model_matrix("f", {"f": [spelling.format(k, k + 4) for k in range(15)] * 3}).shape == (45, 15)


def test_a_stata_label_on_one_code_does_not_make_a_factor():
    frame = pd.DataFrame({"age": [*range(20, 49), 99], "view": [0, 1, 2] * 10})
    labels = {"age": {99: "Refused"}, "view": {0: "No", 2: "Yes"}}
    read = through(lambda d, file: d.to_stata(file, value_labels=labels), pd.read_stata)(frame)
    with pytest.raises(FormulaError, match=r"'Refused'.*convert_categoricals=False"):
        model_matrix("age", read)
    assert list(model_matrix("view", read)) == ["Intercept", "view[T.1]", "view[T.Yes]"]
    assert model_matrix("factor(age)", read).shape == (30, 30)


@pytest.mark.parametrize(
    ("text", "way_out"), [("y;x\n1;2", "sep=';'"), ("y, x\n1, 2", r"str\.strip"), ("Table 1,\ny,x\n1,2", "skiprows")]
)
def test_a_misread_header_gets_its_way_out(text, way_out):
    with pytest.raises(FormulaError, match=way_out):
        model_matrix("y ~ x", pd.read_csv(io.StringIO(text)))


def test_saved_row_numbers_are_not_a_predictor_in_silence(data):
    with pytest.warns(DataWarning, match="index_col=0"):
        model_matrix("y ~ .", pd.read_csv(io.StringIO(data[["y", "x"]].to_csv())))


def test_text_sorts_as_in_an_english_locale():
    levels = ["_a", "<25", ">35", "10", "2", "a b", "a-b", "ab", "e", "é", "Éa", "f", "Ø", "p"]
    assert list(model_matrix("0 + f", {"f": levels[::-1]})) == [f"f[{level}]" for level in levels]


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d,
        lambda d: d.dt.date,
        lambda d: d.dt.tz_localize("UTC"),
        lambda d: d.dt.to_period("D"),
        lambda d: d - pd.Timestamp(0),
        lambda d: d.astype("date32[pyarrow]"),
        lambda d: (d - pd.Timestamp(0)).astype("duration[s][pyarrow]"),
    ],
)
def test_dates_are_days(convert):
    dates = convert(pd.Series(pd.to_datetime(["1970-01-03", None, "1971-01-01"])))
    with pytest.warns(DataWarning, match="t: 1"):
        assert list(model_matrix("t", {"t": dates})["t"]) == [2, 365]


def test_small_types_do_not_wrap():
    found = model_matrix("0 + I(a^2) + a:c + I(b + b)", {"a": np.int8([20]), "c": np.int8([20]), "b": [True]})
    assert_array_equal(found, [[400, 2, 400]])


def test_a_repeated_name_matters_only_when_used(data):
    data.columns = ["y", "x", "x", *data.columns[3:]]
    assert model_matrix("y ~ n", data).shape == (24, 2)
    with pytest.raises(FormulaError, match="more than one column called 'x'"):
        model_matrix("y ~ x", data)


def test_names_may_have_spaces_or_accents_or_be_numbers():
    found = model_matrix("0 + âge + `a b` + Q(3)", {"âge": [1], "a b": [2], 3: [3]})
    assert found.to_dict("list") == {"âge": [1], "a b": [2], "Q(3)": [3]}


def test_one_warning_counts_missing_values_by_column(data):
    data.loc[[0, 1], "x"], data.loc[2, "z"], data.loc[3, "n"] = np.nan, -1, np.nan
    with pytest.warns(DataWarning, match=r"4 of 24 .*x: 2; log\(z\), where it is undefined: 1; n: 1") as seen:
        design = build_design("y ~ x + I(x > 0)", data, variance="~ log(z)", freq_weights="n")
    assert len(seen) == 1
    assert len(design.variance.values) == len(design.weights) == 20


@pytest.mark.parametrize("term", ["x", "scale(x)", "bs(x, df=4)", "offset(x)", "I(z - mean(x))"])
def test_infinity_is_an_error_with_column_and_row(data, term):
    data.loc[3, "x"] = np.inf
    with pytest.raises(FormulaError, match=r"x\)* is infinite in row"):
        model_matrix(f"y ~ {term}", data)


def test_rows_of_frequency_zero_go_with_their_levels(data):
    design = build_design("y ~ f", data, freq_weights=np.where(data.f == "a", 0, 2))
    assert (design.X.columns, design.weights.sum()) == (("Intercept", "f[T.c]"), 32)


@pytest.mark.parametrize("term", ["scale(x)", "poly(x, 2)", "bs(x, df=5)", "I(x > median(x))", "I(x / x.std())"])
def test_functions_learn_from_the_rows_as_often_as_they_count(data, term):
    counts = np.arange(24) % 4
    weighted = build_design(f"y ~ {term}", data, freq_weights=counts).X.values
    repeated = model_matrix(term, data.loc[data.index.repeat(counts)])
    np.testing.assert_allclose(weighted.repeat(counts[counts > 0], axis=0), repeated, atol=1e-12)
    with pytest.raises(FormulaError, match="36,000,000 rows that freq_weights counts"):
        build_design(f"y ~ {term}", data, freq_weights=counts * 10**6)


@pytest.mark.parametrize("weights", ["z", "f", "absent", [-1] * 24, [1, 2], 3])
def test_bad_frequencies_are_refused(data, weights):
    with pytest.raises(ValueError, match="freq_weights"):
        build_design("y ~ x", data, freq_weights=weights)


def test_the_callers_frame_is_neither_changed_nor_shared(data):
    def vandal(values):
        values.iloc[:] = 0
        return values

    before = data.copy()
    formula = "y ~ x + vandal(z) + offset(z) + (0 + x | g)"
    design = build_design(formula, data, scope={"vandal": vandal}, freq_weights="n")
    assert_frame_equal(data, before)
    (group,) = design.groups
    arrays = [design.X.values, design.response.values, design.offset, design.weights, group.Z.values, group.codes]
    assert all(a.flags.writeable and a.flags.c_contiguous and a.dtype.itemsize == 8 for a in arrays)
    for array in [*arrays, *design.stored.values()]:
        assert not any(np.shares_memory(array, data[name].to_numpy()) for name in data)
