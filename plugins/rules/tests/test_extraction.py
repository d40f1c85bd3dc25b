import importlib
import json
import runpy
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tree_sitter import Language, Parser

from covledger_evidence_api import BusinessRules

ACCURACY = Path(__file__).parents[3] / "tests/benchmarks/rules_accuracy.py"
SCRIPT = """class Loan { check(age, plan) {
  if (age < 18) { throw new Error("too young"); } else if (age > 70) rate = 2;
  switch (plan) { case 1: case 2: open(); break; default: close(); }
  const fee = age * 2;
  try { db.commit(); } catch (e) { log(e); }
} }
const pick = (a) => a ? 1 : 2;
"""
SCRIPT_RULES = [
    ("Loan::check", 'Exception: when age < 18, then throw new Error("too young")'),
    ("Loan::check", "Mutation: when age > 70, then rate = 2"),
    ("Loan::check", "Routing: when plan matches 1 or 2, then open()"),
    ("Loan::check", "Routing: when plan matches no other case, then close()"),
    ("Loan::check", "Calculation: compute const fee = age * 2"),
    ("Loan::check", "Transaction: run db.commit()"),
    ("Loan::check", "Exception: when e is caught, then log(e)"),
    ("pick", "Validation: when a, then use 1"),
]
LANGUAGES = {
    "a.js": (SCRIPT, SCRIPT_RULES),
    "a.ts": (SCRIPT.replace("(age,", "(age: number,"), SCRIPT_RULES),
    "a.tsx": (SCRIPT + "const view = <p/>;\n", SCRIPT_RULES),
    "a.py": (
        "class Loan:\n  def check(self, age):\n    if age < 18:  # why\n      raise TooYoung\n"
        "    elif self.status == 'new':\n      go()\n"
        "    fee = age * 2\n    name = 'a' + age\n    assert fee, 'no fee'\n",
        [
            ("Loan::check", "Validation: when age < 18, then raise TooYoung"),
            ("Loan::check", "Lifecycle: when self.status == 'new', then go()"),
            ("Loan::check", "Calculation: compute fee = age * 2"),
            ("Loan::check", "Validation: require fee, otherwise fail with 'no fee'"),
        ],
    ),
    "a.go": (
        "package a\nfunc (l *Loan) Check(age int) error {\n if n := f(); n < 18 { return ErrYoung }\n"
        " switch age {\n case 1, 2: open()\n default: shut()\n }\n fee := age * 2\n tx.Commit()\n return nil\n}\n",
        [
            ("Loan::Check", "Exception: when n < 18, then return ErrYoung"),
            ("Loan::Check", "Routing: when age matches 1, 2, then open()"),
            ("Loan::Check", "Routing: when age matches no other case, then shut()"),
            ("Loan::Check", "Calculation: compute fee := age * 2"),
            ("Loan::Check", "Transaction: run tx.Commit()"),
        ],
    ),
    "a.rs": (
        "impl Loan { fn check(age: u8) -> u8 {\n if age < 18 { return 0; }\n let Some(x) = f() else { return 1 };\n"
        ' assert!(x > 1, "low");\n match x { 1 | 2 if eligible => 5, _ => 6 }\n} }\n'
        "#[cfg(test)]\n#[allow(unused)]\nmod tests { fn t() { if a { b(); } } }\n#[test]\nfn u() { assert!(c); }\n",
        [
            ("Loan::check", "Validation: when age < 18, then return 0"),
            ("Loan::check", "Validation: when let Some(x) = f(), otherwise return 1"),
            ("Loan::check", 'Validation: require x > 1, otherwise fail with "low"'),
            ("Loan::check", "Eligibility: when x matches 1 | 2 and eligible, then use 5"),
            ("Loan::check", "Routing: when x matches no other case, then use 6"),
        ],
    ),
    "A.java": (
        "class Loan { void check(int age) {\n if (age < 18) throw new Young();\n"
        " switch (age) { case 1: case 2: open(); break; }\n switch (age) { case 3 -> shut(); }\n int fee = age * 2;\n"
        " fee = entitled ? 0 : 1;\n}\n @Test void t() { if (a) b(); } }\n",
        [
            ("Loan::check", "Validation: when age < 18, then throw new Young()"),
            ("Loan::check", "Routing: when age matches 1 or 2, then open()"),
            ("Loan::check", "Routing: when age matches 3, then shut()"),
            ("Loan::check", "Calculation: compute int fee = age * 2"),
            ("Loan::check", "Entitlement: when entitled, then use 0"),
        ],
    ),
    "a.c": (
        "int *check(int age) {\n if (age < 18) goto fail;\n switch (age) { case 1: return 0; }\n assert(age > 0);\n"
        " int fee = age * 2;\n}\n",
        [
            ("check", "Exception: when age < 18, then goto fail"),
            ("check", "Routing: when age matches 1, then return 0"),
            ("check", "Validation: require age > 0"),
            ("check", "Calculation: compute int fee = age * 2"),
        ],
    ),
    "a.cpp": (
        "int &Loan::check(int age) {\n if (int n = f(); n < 18) { total += n; }\n"
        " try { g(); } catch (Bad &e) { h(); }\n}\n",
        [
            ("Loan::check", "Mutation: when n < 18, then total += n"),
            ("Loan::check", "Exception: when (Bad &e) is caught, then h()"),
        ],
    ),
}
AWKWARD = """if (é := "ü") and (x):
    y = "é" if (
        a  # why
        and b
    ) else (1 if((c))else 2)
elif (lambda: 0)(): pass
assert (x), "é"
assert (x, y)
match x, y:
    case (1): pass
    case (1, 2) if (é > 1): pass
    case 1, *rest: pass
    case 3,: pass
    case {"é": [z]} | P(q=z) as w: pass
    case _: pass
if a and \\
   b: z = [v if v else 0 for v in w if v]
"""


def test_each_language_gives_its_rules(indexed, repo):
    repo.commit({path: text for path, (text, _) in LANGUAGES.items()})

    rules = indexed.index().rules()

    for path, (_, expected) in LANGUAGES.items():
        assert sorted((each["owner"], each["title"]) for each in rules if each["path"] == path) == sorted(expected)


def test_conditions_have_the_spans_that_ast_gives(indexed, repo):
    for name, text in {"lf.py": AWKWARD, "windows.py": "\ufeff" + AWKWARD.replace("\n", "\r\n")}.items():
        (repo.path / name).write_bytes(text.encode())
    repo.git("add", ".")
    repo.commit({"tests/test_a.py": "assert a\n"})
    indexed.index()

    measure = runpy.run_path(str(ACCURACY))["measure"]
    wanted, found = measure(
        indexed.host.context().checkout, lambda tool, given: indexed.ask(tool.removeprefix("archaeology_"), **given)
    )

    assert wanted.total() == 30
    assert found == wanted


def test_what_gives_no_rules_is_left_out_or_stated(indexed, repo):
    rule = "if a:\n    b()\n"
    skipped = dict.fromkeys(("tests/a.py", "build/a.py", ".ssh/a.py"), rule) | {"made.py": f"# @generated\n{rule}"}
    deep = "x = " + "(a if b else " * 300 + "0" + ")" * 300 + "\n"
    repo.commit(skipped | {"a.rb": "b if a\n", "broken.py": f"{rule}def (:\n", "deep.py": deep})

    found = indexed.index().ask("list_domains")

    assert found["context"]["coverage"] == {"state": "partial", "source_files": 4, "read_files": 1, "rule_count": 301}
    assert [each["language"] for each in found["context"]["language_coverage"] if not each["supported"]] == [".rb"]
    assert {"unsupported_language", "rules_incomplete"} <= {gap.partition(":")[0] for gap in found["gaps"]}


def test_a_secret_is_in_no_answer_and_no_id(indexed, repo):
    text = (
        'def f(a, password):\n    password = "@1" if a else "@2"\n    if a:\n        api_key = (\n            "@3"\n'
        '        )\n    if password == "@4":\n        go()\n    match password:\n        case "@5":\n            go()\n'
        "    passwd = @6 if a else 0\n"
    )
    answers = []
    for secret in ("hunter2hunter", "swordfish1234"):
        repo.commit({"a.py": text.replace("@", secret)})
        rules = indexed.index().rules()
        spans = [span | {"revision_sha": ""} for rule in rules for span in indexed.spans(rule)]
        answers.append(json.dumps([rules, spans]))
        assert len(rules) == 5
        assert not indexed.rules(query=secret[:6])

    assert answers[0] == answers[1]


GRAMMARS = {"a.py": "python", "a.js": "javascript", "a.go": "go", "a.rs": "rust", "A.java": "java", "a.cpp": "cpp"}


@settings(max_examples=400, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    path=st.sampled_from(sorted(GRAMMARS)),
    edits=st.lists(st.tuples(st.integers(0, 400), st.integers(1, 12), st.binary(max_size=2)), max_size=3),
)
def test_damaged_source_gives_rules_within_the_text(indexed, path, edits):
    text, language = bytearray((LANGUAGES[path][0] + AWKWARD * (path == "a.py")).encode()), GRAMMARS[path]
    for start, length, insert in edits:
        text[start : start + length] = insert
    parser = Parser(Language(importlib.import_module(f"tree_sitter_{language}").language()))
    analyser = (context := indexed.host.context()).service(BusinessRules).analyser(context, str)

    for index, rule in enumerate(analyser.run(language, bytes(text), parser.parse(bytes(text))).rules):
        assert rule.parent is None or rule.parent < index
        for span in (fact.span for fact in rule.facts):
            assert span.start_byte <= span.end_byte <= len(text)
            assert span.line == text.count(b"\n", 0, span.start_byte) + 1


def test_a_source_is_read_in_the_encoding_that_it_declares(indexed, repo):
    source = "# coding: cp1251\ndef check(age):\n    if age < 18:\n        raise ValueError('слишком молод')\n"
    repo.commit({"loan.py": source.encode("cp1251")})

    (rule,) = indexed.index().rules()

    assert "raise ValueError('слишком молод')" in [each["excerpt"] for each in indexed.spans(rule)]
