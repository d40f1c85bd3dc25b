import pytest

from covledger.api import CovledgerError

COVERAGE = {
    "pay/card.py": {1: 1, 2: 0, 3: 0},
    "pay/old/cheque.py": {1: 0},
    "web/my page.py": {1: 1},
    "web/deep/menu.py": {1: 1, 2: 0},
}
CODEOWNERS = "# Teams\n/pay/ @pay @audit  # both\n/pay/old/\nweb/* @web\n"


@pytest.fixture
def host(make_host, repo):
    repo.commit(dict.fromkeys(COVERAGE, "a = 1\n" * 3))
    host = make_host(repo)
    host.call("coverage_import", report_path=repo.lcov(COVERAGE))
    return host


def test_each_owner_gets_the_files_of_the_last_rule_that_fits(host, repo):
    repo.write(".github/CODEOWNERS", CODEOWNERS)

    review = host.reply("coverage_review", task="owners")

    shares = [(each["owner"], each["covered_lines"], each["total_lines"]) for each in review.envelope["data"]["owners"]]
    assert shares == [("(no owner)", 1, 3), ("@audit", 1, 3), ("@pay", 1, 3), ("@web", 1, 1)]
    assert "@pay: 33.3% of 3 lines; 2 untested, most in pay/card.py" in review.text


def test_an_edit_makes_the_answer_stale(host, repo):
    repo.write("CODEOWNERS", CODEOWNERS)
    repo.write("pay/card.py", "b = 2\n")

    assert host.call("coverage_review", task="owners")["claim_status"] == "stale"


def test_without_codeowners_it_says_where_to_write_one(host):
    with pytest.raises(CovledgerError, match=r"\.github/CODEOWNERS"):
        host.call("coverage_review", task="owners")


def test_a_double_star_reaches_every_depth_and_a_broken_line_is_passed_over(host, repo):
    repo.write("CODEOWNERS", "**/* @all\n/pay/**/* @pay\n[z-a] @range\n! @bang\n")

    owners = host.call("coverage_review", task="owners")["owners"]

    assert [(each["owner"], each["total_lines"]) for each in owners] == [("@pay", 4), ("@all", 3)]
