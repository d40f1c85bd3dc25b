import pytest

from covledger.testing import RunnerContract

PLUGINS = "".join(
    f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
    for name, version in (("resources", "3.3.0"), ("compiler", "3.10.1"), ("surefire", "2.22.3"))
)


def needs(group, *names, version="debian"):
    return "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version></dependency>"
        for name in names
    )


def pom(*modules, dependencies="", plugins="", release=11):
    listed = "".join(f"<module>{each}</module>" for each in modules)
    junit = needs("org.junit.jupiter", "junit-jupiter-engine", "junit-jupiter-params")
    return f"""<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
{f"<packaging>pom</packaging><modules>{listed}</modules>" if modules else ""}
<properties><maven.compiler.release>{release}</maven.compiler.release></properties>
<dependencies>{junit}{dependencies}</dependencies><build><plugins>{PLUGINS}{plugins}</plugins></build></project>"""


def member(name, *others):
    return f"""<project><modelVersion>4.0.0</modelVersion><artifactId>{name}</artifactId>
<parent><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version></parent>
<dependencies>{needs("shop", *others, version=1)}</dependencies></project>"""


def junit(name, *lines):
    imports = "import org.junit.jupiter.api.*; import static org.junit.jupiter.api.Assertions.*;"
    return "\n".join([f"package shop; {imports}", f"class {name} {{", *lines, "}\n"])


def call(host, tool, **arguments):
    answer = host.call(tool, **arguments)
    while answer.get("pending") or answer.get("outcome") in ("queued", "running"):
        answer = host.call(tool, run_id=answer["run_id"])
    return answer


def verify(host, **arguments):
    return call(host, "verify_change", base="HEAD", **arguments)


CART = """package shop;
public class Cart {
    public static int sign(int n) {
        if (n < 0) {
            return -1;
        }
        return 1;
    }
}
"""
TESTS = "src/test/java/shop"
SHOP = {"pom.xml": pom(), ".gitignore": "target/\n", "src/main/java/shop/Cart.java": CART}


@pytest.mark.second_tier
class TestContract(RunnerContract):
    files = {
        **SHOP,
        f"{TESTS}/GoodTest.java": junit("GoodTest", "@Test void sign() { assertEquals(1, Cart.sign(1)); }"),
        f"{TESTS}/BadTest.java": junit("BadTest", "@Test void sum() { assertEquals(3, 1 + 1); }"),
    }
    passing, failing = f"{TESTS}/GoodTest.java::sign", f"{TESTS}/BadTest.java::sum"

    def prepare(self, repo, host):
        repo.write("target/.keep", "")


KINDS = junit(
    "KindsTest",
    '@Test @DisplayName("Any words") void named() { fail("not so"); }',
    "@org.junit.jupiter.params.ParameterizedTest @org.junit.jupiter.params.provider.ValueSource(ints = {1, -1})",
    "void each(int n) { assertEquals(1, Cart.sign(n)); }",
    '@Test @Disabled("later") void off() {}',
    '@Nested class Inner { @Test void deep() { Integer.parseInt("x"); } }',
)


@pytest.mark.second_tier
def test_every_way_to_fail_is_named_and_placed(make_host, repo):
    setup = '@BeforeAll static void start() { throw new IllegalStateException("no database"); }', "@Test void a() {}"
    repo.commit({**SHOP, f"{TESTS}/KindsTest.java": KINDS, f"{TESTS}/SetupTest.java": junit("SetupTest", *setup)})
    host = make_host(repo)

    answer = call(host, "run_tests")

    expected = {
        "KindsTest.java::named": ("KindsTest.java:3", "not so"),
        "KindsTest.java::each[2]": ("KindsTest.java:5", "but was: <-1>"),
        "KindsTest.java::Inner::deep": ("KindsTest.java:7", "NumberFormatException"),
        "SetupTest.java": ("SetupTest.java:3", "no database"),
    }
    found = {each["id"].removeprefix(f"{TESTS}/"): each for each in answer["failures"]}
    assert found.keys() == expected.keys()
    for id, (place, words) in expected.items():
        assert (found[id]["location"], words in found[id]["message"]) == (f"{TESTS}/{place}", True), found[id]
    assert (answer["summary"]["passed"], answer["summary"]["skipped"], answer["summary"]["total"]) == (1, 1, 6)
    again = call(host, "rerun_failed")
    assert {each["id"] for each in again["failures"]} == {each["id"] for each in answer["failures"]}


CORE = "core/src/main/java/shop/Cart.java"
APP_TEST = junit("AppTest", "@Test void negative() { assertEquals(-1, Cart.sign(-1)); }")
REACTOR = {
    "pom.xml": pom("core", "app", "apart"),
    ".gitignore": "target/\n",
    "core/pom.xml": member("core"),
    CORE: CART,
    f"core/{TESTS}/CartTest.java": junit("CartTest", "@Test void positive() { assertEquals(1, Cart.sign(1)); }"),
    "app/pom.xml": member("app", "core"),
    f"app/{TESTS}/AppTest.java": APP_TEST,
    "apart/pom.xml": member("apart"),
    f"apart/{TESTS}/WordTest.java": junit("WordTest", "@Test void word() {}"),
}


@pytest.mark.second_tier
@pytest.mark.timeout(400)  # Debian's Surefire idles for 10 s after each module.
def test_modules_add_up_and_only_those_that_a_change_reaches_run(make_host, repo):
    repo.commit({**REACTOR, f"app/{TESTS}/AppTest.java": APP_TEST.replace("-1", "1")})
    host = make_host(repo)

    def outcome(**arguments):
        answer = verify(host, **arguments)
        gaps = [(each["ranges"][0][0], each["function"]) for each in answer["gaps"]]
        return answer["verdict"], answer["selection"]["ran"], *gaps

    assert outcome() == ("tested", 3)
    repo.write(CORE, CART.replace("n < 0", "0 > n"))
    assert outcome(quick=True) == ("untested", 2, (4, "Cart.sign"))
    # Each module now takes one of the two branches.
    repo.write(f"app/{TESTS}/AppTest.java", APP_TEST)
    assert outcome(quick=True) == ("unconfirmed", 1)
    repo.write(f"core/{TESTS}/CartTest.java", REACTOR[f"core/{TESTS}/CartTest.java"].replace("1", "-1"))
    assert outcome(quick=True)[::2] == ("untested", (4, "Cart.sign"))


@pytest.mark.second_tier
def test_a_test_that_stops_running_or_never_runs_is_thin(make_host, repo):
    first = "@Test void sign() { assertEquals(1, Cart.sign(1)); }"
    repo.commit({**SHOP, f"{TESTS}/CartTest.java": junit("CartTest", first, "@Test void other() {}")})
    forgotten, inner = "void negative() { assertEquals(-1, Cart.sign(-1)); }", "class Inner { @Test void deep() {} }"
    repo.write(f"{TESTS}/CartTest.java", junit("CartTest", first, "@Disabled @Test void other() {}", forgotten, inner))
    repo.write(f"{TESTS}/CartChecks.java", junit("CartChecks", "@Test void misnamed() {}"))

    answer = verify(make_host(repo))

    assert (answer["verdict"], {each["id"].partition("::")[2]: each["state"] for each in answer["thin"]}) == (
        "thin",
        {"other": "skipped", "negative": "uncollected", "Inner::deep": "uncollected", "misnamed": "uncollected"},
    )


GOOD = {f"{TESTS}/CartTest.java": junit("CartTest", "@Test void sign() { assertEquals(1, Cart.sign(1)); }")}


@pytest.mark.second_tier
@pytest.mark.parametrize(
    ("edit", "verdict", "words"),
    [
        ({"src/main/java/shop/Cart.java": CART.replace("return 1", "return typo")}, "failing", "Cart.java:7"),
        ({f"{TESTS}/ExitTest.java": junit("ExitTest", "@Test void a() { System.exit(0); }")}, "failing", "in order"),
        ({"pom.xml": pom(dependencies=needs("absent", "absent"))}, "unknown", "Run `mvn test` once"),
        ({"pom.xml": pom(release=99)}, "unknown", "openjdk=99"),
        ({"pom.xml": "<project>"}, "failing", "pom.xml"),
    ],
)
def test_a_build_that_fails_is_blamed_on_the_code_or_on_the_machine(make_host, repo, edit, verdict, words):
    repo.commit({**SHOP, **GOOD})
    for path, text in edit.items():
        repo.write(path, text)

    answer = verify(make_host(repo))

    assert (answer["verdict"], words in str(answer)) == (verdict, True), answer


@pytest.mark.second_tier
def test_an_accepted_failure_earns_no_coverage_for_its_module(make_host, repo):
    bad = junit("BadTest", "@Test void negative() { assertEquals(5, Cart.sign(-1)); }")
    accepted = f'[old_failures]\n"{TESTS}/BadTest.java" = "it is known"\n'
    repo.commit({**SHOP, **GOOD, f"{TESTS}/BadTest.java": bad, ".covledger.toml": accepted})
    repo.write("src/main/java/shop/Cart.java", CART.replace("-1", "-2"))

    answer = verify(make_host(repo))

    assert (answer["verdict"], [each["ranges"] for each in answer["gaps"]]) == ("untested", [[[5, 5]]]), answer


def test_a_missing_jacoco_has_its_command(make_host, repo, monkeypatch, tmp_path):
    repo.commit(SHOP)
    monkeypatch.setenv("JACOCO_HOME", str(tmp_path / "empty"))

    found = make_host(repo).call("detect_runner")

    assert (found["ready"], "mvn dependency:get" in str(found["coverage_problem"])) == (True, True)


@pytest.mark.second_tier
def test_integration_tests_that_did_not_run_prevent_tested(make_host, repo):
    failsafe = "<plugin><artifactId>maven-failsafe-plugin</artifactId><version>3.5.2</version></plugin>"
    repo.commit({**SHOP, **GOOD, "pom.xml": pom(plugins=failsafe), f"{TESTS}/CartIT.java": junit("CartIT")})
    repo.write("src/main/java/shop/Cart.java", CART.replace("return 1", "return 2 - 1"))

    answer = verify(make_host(repo))

    assert (answer["verdict"], "mvn verify" in str(answer["reasons"])) == ("unknown", True), answer
