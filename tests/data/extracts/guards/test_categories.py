import pytest

from tests.data.extracts.studies import cohort_of, refusal, table


@pytest.mark.parametrize(("name", "ours", "theirs"), [("pain", ["mild", "severe"], [1, 2]), ("sex", "fm", "wh")])
def test_a_site_with_its_own_codes_stops_the_run(tmp_path, name, ours, theirs):
    sites = {"a": table(**{name: ours}), "b": table(seed=1, **{name: theirs})}
    assert f"Site b, column '{name}': it shares no category" in refusal(tmp_path, "external: b", **sites)
    recode = {"b": f"recode: {{{name}: {{{theirs[0]}: {ours[0]}, {theirs[1]}: {ours[1]}}}}}"}
    assert cohort_of(tmp_path, "external: b", recode, **sites).features.dense[name].nunique() == 2
    assert len(cohort_of(tmp_path, f"external: b\nvariables: {{{name}: {{sites_differ: true}}}}", **sites)) == 120


def test_sites_may_have_their_own_wards_and_scanners(tmp_path):
    sites = {"a": table(ward=["east", "west"], scanner="pq"), "b": table(seed=1, ward=[4, 5], scanner="rs")}
    notes = cohort_of(tmp_path, **sites, c=table(seed=2, ward=["east"], scanner="t")).notes
    assert {(note.site, note.variable) for note in notes if "shares no" in note.text} == {
        ("b", "ward"),
        ("b", "scanner"),
    }
