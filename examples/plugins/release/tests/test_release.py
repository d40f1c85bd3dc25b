import pytest

from covledger.api import CovledgerError

BASELINE = {"kind": "last_release"}


def grow(repo, lines, *tags):
    repo.commit({"cart.py": "".join(f"a{line} = 1\n" for line in range(lines))})
    for tag in tags:
        repo.git("tag", tag)
    return repo.lcov({"cart.py": {line: int(line == 1) for line in range(1, lines + 1)}})


def test_the_change_is_all_since_the_last_full_release(make_host, repo):
    host = make_host(repo)
    grow(repo, 1, "v0.9")
    released = host.call("coverage_import", report_path=grow(repo, 2, "v1.0.0"))["id"]
    grow(repo, 3, "v1.1.0-rc1", "v1.1b2", "1.1.dev3", "deployed")
    host.call("coverage_import", report_path=grow(repo, 4, "v1.1.0"))

    review = host.reply("coverage_review", baseline=BASELINE)

    assert "the release v1.0.0" in review.text
    assert "cart.py:3-4 untested" in review.text
    assert released in str(review.envelope["data"]["baseline"])


def test_an_edit_on_a_release_is_compared_with_that_release(make_host, repo):
    grow(repo, 1, "1.0")
    repo.write("cart.py", "b = 2\n")
    host = make_host(repo)
    host.call("coverage_import", report_path=repo.lcov({"cart.py": {1: 0}}))

    assert "the release 1.0" in host.reply("coverage_review", baseline=BASELINE).text


def test_with_no_release_it_refuses(make_host, repo):
    host = make_host(repo)
    host.call("coverage_import", report_path=grow(repo, 1))

    with pytest.raises(CovledgerError, match="No earlier commit has a version tag"):
        host.call("coverage_review", baseline=BASELINE)
