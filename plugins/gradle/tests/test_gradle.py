import pytest

from covledger.testing import RunnerContract

pytestmark = pytest.mark.second_tier

BUILD = """allprojects {
    apply plugin: "java"
    repositories { maven { url = "/usr/share/maven-repo" } }
    dependencies {
        testImplementation "org.junit.jupiter:junit-jupiter-engine:debian"
        testImplementation "org.junit.jupiter:junit-jupiter-params:debian"
        testRuntimeOnly "org.junit.platform:junit-platform-launcher:debian"
    }
    test { useJUnitPlatform() }
}
"""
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
TOP = {"build.gradle": BUILD, ".gitignore": "build/\n.gradle/\n"}


def junit(name, *lines):
    imports = "import org.junit.jupiter.api.*; import static org.junit.jupiter.api.Assertions.*;"
    return "\n".join([f"package shop; {imports}", f"class {name} {{", *lines, "}\n"])


def verify(host, **arguments):
    answer = host.call("verify_change", base="HEAD", **arguments)
    while answer.get("pending"):
        answer = host.call("verify_change", run_id=answer["run_id"])
    return answer


class TestContract(RunnerContract):
    files = {
        **TOP,
        "src/main/java/shop/Cart.java": CART,
        f"{TESTS}/GoodTest.java": junit("GoodTest", "@Test void sign() { assertEquals(1, Cart.sign(1)); }"),
        f"{TESTS}/BadTest.java": junit("BadTest", '@Test @DisplayName("Adds") void sum() { assertEquals(3, 1 + 1); }'),
    }
    passing, failing = f"{TESTS}/GoodTest.java::sign", f"{TESTS}/BadTest.java::sum"

    def prepare(self, repo, host):
        repo.write("build/.keep", "")
        repo.write(".gradle/.keep", "")


def test_a_test_in_one_project_counts_for_another_and_a_project_apart_is_left_out(make_host, repo):
    source = "core/src/main/java/shop/Cart.java"
    each = "@org.junit.jupiter.params.ParameterizedTest @org.junit.jupiter.params.provider.ValueSource(ints = {-1, -2})"
    repo.commit(
        {
            **TOP,
            "settings.gradle": 'include "core", "app", "apart"\n',
            source: CART,
            f"core/{TESTS}/CartTest.java": junit("CartTest", "@Test void positive() { Cart.sign(1); }"),
            "app/build.gradle": 'dependencies { implementation project(":core") }\n',
            f"app/{TESTS}/AppTest.java": junit(
                "AppTest", each, "void negative(int n) { assertTrue(Cart.sign(n) < 0); }"
            ),
            f"apart/{TESTS}/WordTest.java": junit(
                "WordTest", "@Test void word() throws Exception { Thread.sleep(900); }"
            ),
        }
    )
    host = make_host(repo)
    repo.write(source, CART.replace("n < 0", "0 > n"))

    first = verify(host)
    assert (first["verdict"], first["selection"]["ran"]) == ("tested", 4), first

    repo.write(source, CART.replace("n < 0", "n < -1"))
    second = verify(host, quick=True)
    assert [each["id"] for each in second["failures"]] == [f"app/{TESTS}/AppTest.java::negative[1]"], second
    assert second["selection"]["ran"] == 3

    repo.write(source, CART.replace("return 1", "return typo"))
    assert [each["location"] for each in verify(host)["failures"]] == [f"{source}:7"]
