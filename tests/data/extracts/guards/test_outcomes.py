import pytest

from tests.data.extracts.studies import cohort_of, counted_in, refusal, table


@pytest.mark.parametrize("words", [("1.0", "0"), ("Yes", "no "), ("TRUE", "FALSE"), ("case", "control")])
def test_plain_outcomes_need_no_list_and_blank_is_no_control(tmp_path, words):
    cohort = cohort_of(tmp_path, a=table(y=[*words, None, "unknown"]))
    assert cohort.outcome.tolist() == [1, 0] * 15
    assert counted_in(cohort.notes, "blank") == 30


def test_other_outcomes_are_never_guessed(tmp_path):
    assert "It has 1, 2." in refusal(tmp_path, a=table(y=[1, 2]))
    assert "60 rare values" in refusal(tmp_path, a=table(y=range(1000, 1060)))


def test_one_class_is_refused_only_in_development(tmp_path):
    assert "no cases" in refusal(tmp_path, a=table(y=[0]))
    assert (
        len(cohort_of(tmp_path, "external: [b, c]", a=table(), b=table(seed=1, y=[0]), c=table(seed=2, y=[1]))) == 180
    )


def test_a_site_that_spells_the_outcome_otherwise(tmp_path):
    sites = {"a": table(y=["SjD", "none"]), "b": table(seed=1, y=["Sjogren", "none"])}
    assert "Site b" in refusal(tmp_path, "external: b", None, "{column: y, positive: SjD}", **sites)
    assert cohort_of(tmp_path, "", None, "{column: y, positive: [SjD, Sjogren]}", **sites).outcome.sum() == 60


def test_a_slip_in_the_list_of_cases(tmp_path):
    rows = table(y=["hepatitis", "cirrhosis", "donor"])
    assert "cirrosis" in refusal(tmp_path, "", None, "{column: y, positive: [hepatitis, cirrosis]}", a=rows)
