"""The mutants that each language supplies."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from covledger_mutation_api import Batch, Breaking, Site

ATOMS = st.sampled_from(["a", "é", "1", "2.5", '"x"', "a.b", "f()"])
SHARED = ["{} + {}", "{} * {}", "({} < {})", "({} == {})", "f({}, {})", "f({})[{}]", "f({},\n{})", "-{} - {}"]
LANGUAGES = {
    "a.py": (
        [*SHARED, "({} and {})", "({} if a else {})", "[{} for a in f() if {}]", "f(k={}, *f({}))", "(lambda: {}, {})"],
        "def f():\n    x = {}\n    if {}:\n        return {}\n    for a in {}:\n        f({})\n",
    ),
    "a.ts": (
        [*SHARED, "({} && {})", "({} ? a : {})", "[{}, ...f({})]", "f(() => {}, {{ k: {} }})", "(f({}) as any ?? {})"],
        "function f() {{\n  const x = {}\n  if ({}) return {}\n  for (a of {}) f({})\n}}\n",
    ),
    "a.go": (
        [*SHARED, "({} && {})", "f(func() int {{ return {} }}, {})"],
        "package a\nfunc f() int {{\n x := {}\n if {} {{ return {} }}\n x = {}\n f({})\n}}\n",
    ),
}


@pytest.mark.parametrize("path", LANGUAGES)
def test_every_mutant_parses_and_its_span_nests_with_the_others(make_host, repo, path):
    context, (forms, template) = make_host(repo, ["python", "javascript", "go"]).context(), LANGUAGES[path]
    find = context.registry.declared(Breaking)[context.checkout.roles.family(path)].find
    expressions = st.recursive(
        ATOMS, lambda inner: st.builds(str.format, st.sampled_from(forms), inner, inner), max_leaves=4
    )

    @settings(max_examples=25, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(expressions, min_size=5, max_size=5))
    def check(parts):
        data = template.format(*parts).encode()
        mutants = [mutant for each in find(context.languages.read(path, data)) for mutant in each.mutants]
        assert mutants
        for each in mutants:
            text = data[: each.start] + each.replacement.encode() + data[each.end :]
            assert text != data
            assert not context.languages.read(path, text).tree().has_error, text
        spans = {(each.start, each.end, each.is_statement) for each in mutants}
        sites = [Site(number, path, *span, {}) for number, span in enumerate(spans)]
        batch = Batch(Path(), None, {path: data}, sites, {}, Path(), (), (), False, None)
        wrapped = batch.rewritten(path, lambda _, text: f"«{text}»")
        assert (wrapped.replace("«", "").replace("»", "").encode(), wrapped.count("«")) == (data, len(sites))

    check()
