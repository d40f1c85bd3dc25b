import pytest

from covledger.api import CovledgerError, Lookalike, hookimpl


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"SQLite format 3\0", "coverage json"),
        (b'<?xml version="1.0"?>\n<CoverageSession><Modules/></CoverageSession>', "is an OpenCover report"),
        (b'<?xml version="1.0"?>\n<results>\n<modules>', "Visual Studio"),
        (b"SF:a.py\nFNF:1\nFNH:1\nLF:5\nLH:3\nend_of_record\n", "has each file's totals and no lines"),
        (b"SF:a.py\nLF:0\nLH:0\nend_of_record\n", "lists no executable line"),
        (b"GROUP,PACKAGE,CLASS,INSTRUCTION_MISSED\n", "Import jacoco.xml"),
        (b"        -:    0:Source:a.c\n", "gcov's listing"),
        (b'{"gcovr/format_version": "0.6", "files": []}', "gcovr's own JSON"),
        (b"\0cvm\1\0\0\0", "go tool covdata"),
    ],
)
def test_a_refusal_says_what_the_file_is(make_host, repo, content, said):
    repo.commit({"a.py": "x = 1\n"})

    with pytest.raises(CovledgerError, match=said):
        make_host(repo).read(repo.write("report", content))


def test_a_stranger_can_add_one_and_it_never_refuses_a_readable_report(make_host, repo):
    class Stranger:
        @hookimpl
        def covledger_lookalikes(self):
            yield Lookalike("all", "a shopping list", rb"", "Go shopping.")

    repo.commit({"a.py": "x = 1\n"})
    host = make_host(repo, ["lcov", Stranger()])

    assert host.read(repo.lcov({"a.py": {1: 1}})).formats == ("lcov",)
    with pytest.raises(CovledgerError, match=r"eggs is a shopping list\. Go shopping"):
        host.read(repo.write("eggs", "6"))
