import pytest

from hoofbeat.report.writing import write_report
from tests.report.simulated import findings_of, hospitals


@pytest.fixture(scope="session")
def three_hospitals():
    return findings_of(
        hospitals(), learners=["logistic", "naive_bayes", "tree"], selectors=["all", "chi2"], baselines=["age"]
    )


@pytest.fixture(scope="session")
def written(three_hospitals, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_report(three_hospitals, folder, 3)
    return folder
