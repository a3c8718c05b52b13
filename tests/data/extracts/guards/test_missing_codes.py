import numpy as np
import pytest

from hoofbeat.data.extracts.guards.missing_codes import codes_among
from tests.data.extracts.studies import cohort_of, refusal, table


def test_codes_come_in_one_message_whose_line_settles_them(tmp_path):
    rows = table(100, months=[-99, *range(1, 30, 3)], pain=[999, *range(10)], smoker=[9, *[0, 1] * 5])
    rows = rows.assign(ferritin=np.where(rows["pain"] == 999, 9999, np.arange(100) + 20))
    line = refusal(tmp_path, a=rows).split("`")[-2]
    assert line.startswith("variables: {months: {missing: [-99]}, pain: {missing: [999]}, smoker: {missing: [9]}, ")
    assert cohort_of(tmp_path, line, a=rows).features.dense.isna().sum().tolist() == [0, 10, 10, 10, 10]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2] * 40 + [7, 9, 9], [7, 9]),
        ([*range(18, 70)] * 2 + [99] * 8, [99]),
        ([*np.linspace(17, 40, 80), 99.9, 99.9, -9, -9, -9, -8, -8], [-9, -8, 99.9]),
        ([*range(38)] * 5 + [-1] * 20, [-1]),
        ([*range(0, 9000, 100)] + [9999] * 6, [9999]),
        ([0, 1] * 20 + [999], []),
        ([-1, 1] * 20, []),
        ([-1, 0, 1] * 20, []),
        ([*range(-5, 5)] * 20, []),
        ([*range(10)] * 20, []),
        ([*range(90, 100)] * 20, []),
        ([0] * 30 + [*range(150, 300)], []),
    ],
)
def test_what_is_a_code(values, codes):
    assert codes_among(np.array(values, dtype=float)) == codes


def test_ordinary_columns_seldom_have_a_code():
    rng = np.random.default_rng(0)
    draws = (
        lambda size: rng.poisson(rng.uniform(0.2, 6), size),
        lambda size: rng.negative_binomial(1, rng.uniform(0.2, 0.7), size),
        lambda size: rng.normal(rng.uniform(0, 90), rng.uniform(1, 15), size).round(),
        lambda size: rng.lognormal(rng.uniform(0, 5), 1, size).round(),
    )
    columns = (draw(size).astype(float) for draw in draws for size in (40, 200, 2000) for _ in range(100))
    assert sum(map(bool, map(codes_among, columns))) <= 2


def test_a_code_shows_before_conversion_and_at_an_external_site(tmp_path):
    own = np.linspace(0.6, 1.4, 20)
    sites = {"a": table(creatinine=own * 88.4), "b": table(seed=1, creatinine=[*own, 99])}
    keys = "external: b\nvariables: {creatinine: {unit: umol/L}}"
    assert "missing: [99]" in refusal(tmp_path, keys, {"b": "units: {creatinine: mg/dL}"}, **sites)


def test_bounds_real_values_and_statas_codes_pass(tmp_path):
    rows = table(marker=[">999", 3, 5, 8], days=[1, 2, 3, 7], packs=[".a", 3, ".b", 20, ".Z"])
    found = cohort_of(tmp_path, "variables: {days: {max: 7}}", a=rows).features.dense
    assert found.max()[["marker", "days", "packs"]].tolist() == [999, 7, 20]
    assert found["packs"].isna().sum() == 36
