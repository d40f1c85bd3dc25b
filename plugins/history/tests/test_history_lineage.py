import pytest

from covledger_evidence_api import EvidenceError

TAX = """
def tax(amount, region):
    rate = RATES.get(region, DEFAULT_RATE)
    if amount <= 0:
        return 0
    return round(amount * rate, 2)
"""
SLUG = """
def slugify(title):
    words = [word for word in title.lower().split() if word.isalnum()]
    return "-".join(words)[:60]
"""
CHECKOUT = """
def checkout(order):
    if not order.items:
        raise ValueError("empty order")
    if order.customer is None:
        raise ValueError("no customer")
    total = 0
    for item in order.items:
        total += item.price * item.quantity
    return total
"""
PARTS = """
def validate(order):
    if not order.items:
        raise ValueError("empty order")
    if order.customer is None:
        raise ValueError("no customer")

def total_price(order):
    total = 0
    for item in order.items:
        total += item.price * item.quantity
    return total
"""
READERS = """
def read_rows(path):
    with open(path) as file:
        rows = [line.strip().split(",") for line in file]
    return rows

def to_prices(rows):
    prices = {}
    for name, price in rows:
        prices[name] = float(price)
    return prices
"""
LOADER = """
def load_prices(path):
    with open(path) as file:
        rows = [line.strip().split(",") for line in file]
    prices = {}
    for name, price in rows:
        prices[name] = float(price)
    return prices
"""
RETRY = """
def retry(action, times=3):
    for attempt in range(times):
        if action():
            return attempt
"""
KEPT = "def version():\n    return 1\n"


def moves(answer):
    """Oldest first, as (relation, old label, new label)."""
    labels = {each["id"]: f"{each['path']}:{each['label']}" for each in answer["occurrences"]}
    links = reversed(answer["lineage"])
    return [(each["relation"], labels[each["from_entity_id"]], labels.get(each["to_entity_id"])) for each in links]


def test_moves_and_a_rename_are_followed_both_ways(story):
    first = story.commit("Start", {"tax.py": TAX + KEPT, "text.py": SLUG})
    moved = story.commit("Move the file", {"tax.py": None, "shop/tax.py": TAX + KEPT})
    story.commit("Move the function", {"shop/tax.py": KEPT, "text.py": SLUG + TAX})
    story.commit("Rename it", {"text.py": SLUG + TAX.replace("def tax", "def sales_tax")})
    last = story.commit("Edit it", {"text.py": SLUG + TAX.replace("def tax", "def sales_tax").replace("2)", "4)")})
    story.commit(
        "Only a comment", {"text.py": SLUG + TAX.replace("def tax", "# VAT\ndef sales_tax").replace("2)", "4)")}
    )
    story.index()

    backwards, forwards = story.lineage("sales_tax"), story.lineage("tax", first)

    assert moves(backwards) == [
        ("moved_to", "tax.py:tax", "shop/tax.py:tax"),
        ("moved_to", "shop/tax.py:tax", "text.py:tax"),
        ("renamed_to", "text.py:tax", "text.py:sales_tax"),
        ("same_as", "text.py:sales_tax", "text.py:sales_tax"),
    ]
    assert [each["trust"] for each in backwards["lineage"]] == ["extracted", "inferred", "inferred", "extracted"]
    assert forwards["lineage"] == backwards["lineage"] == story.lineage("tax")["lineage"]
    assert story.lineage("sales_tax", first)["lineage"] == backwards["lineage"]
    assert (backwards["first_seen"]["revision"], backwards["last_changed"]["revision"]) == (first, last)
    assert forwards["last_present"]["revision"] == first
    assert [(each["relation"], each["after_revision"]) for each in story.lineage("tax.py")["lineage"]][-1] == (
        "moved_to",
        moved,
    )
    assert story.lineage("slugify")["lineage"] == []


def test_a_split_and_a_merge_are_followed_both_ways(story):
    first = story.commit("Start", {"shop.py": CHECKOUT + READERS})
    story.commit("Reshape", {"shop.py": PARTS + LOADER})
    story.index()

    split = {("split_into", "shop.py:checkout", f"shop.py:{name}") for name in ("validate", "total_price")}
    merged = {("merged_from", f"shop.py:{name}", "shop.py:load_prices") for name in ("read_rows", "to_prices")}
    assert set(moves(story.lineage("checkout", first))) == set(moves(story.lineage("checkout"))) == split
    assert moves(story.lineage("validate")) == [("split_into", "shop.py:checkout", "shop.py:validate")]
    assert set(moves(story.lineage("load_prices"))) == merged
    assert moves(story.lineage("read_rows", first)) == [("merged_from", "shop.py:read_rows", "shop.py:load_prices")]
    assert {each["trust"] for each in story.lineage("checkout")["lineage"]} == {"ambiguous"}


def test_removal_and_return_are_followed_and_strangers_are_not_linked(story):
    first = story.commit("Start", {"util.py": KEPT + RETRY + TAX})
    removed = story.commit("Replace them", {"util.py": KEPT + SLUG})
    back = story.commit("Bring one back", {"util.py": KEPT + SLUG + RETRY})
    story.index()

    for revision in (first, removed, back):
        assert [each[0] for each in moves(story.lineage("retry", revision))] == ["removed_in", "reintroduced_in"]
    gone = story.lineage("tax")
    assert [(each["relation"], each["to_entity_id"]) for each in gone["lineage"]] == [("removed_in", removed)]
    assert gone["last_present"]["revision"] == first
    assert gone["gaps"][0].startswith("absent_at_reference")
    assert story.lineage("slugify")["first_seen"]["revision"] == removed
    with pytest.raises(EvidenceError, match="No snapshot has"):
        story.lineage("never_was")


def test_small_members_follow_their_class_and_a_reused_name_is_another_entity(story):
    cart = "class Cart:\n    def clear(self):\n        pass\n" + TAX.replace("\n", "\n    ")
    story.commit("Start", {"cart.py": cart, "util.py": SLUG})
    story.commit("Rename", {"cart.py": cart.replace("Cart", "Basket"), "util.py": SLUG.replace("slugify", "slug")})
    story.commit("Reuse", {"util.py": SLUG.replace("slugify", "slug") + RETRY.replace("retry", "slugify")})
    story.index()

    assert "cart.py::Cart::clear moved to cart.py::Basket::clear" in story.lineage("clear")["lineage"][0]["evidence"]
    assert story.lineage("slugify")["lineage"] == []


def test_a_very_short_function_is_followed_only_word_for_word(story):
    story.commit("Start", {"a.py": "def add(a, b):\n    return a + b\n" + KEPT})
    story.commit("Rename one, replace one", {"a.py": "def plus(a, b):\n    return a + b\ndef build():\n    return 2\n"})
    story.index()

    assert moves(story.lineage("plus")) == [("renamed_to", "a.py:add", "a.py:plus")]
    assert moves(story.lineage("version")) == [("removed_in", "a.py:version", None)]


def test_a_change_between_distant_snapshots_is_not_given_to_a_commit(story):
    old = story.commit("Start", {"tax.py": TAX}, tag="v1.0")
    story.commit("Round finer", {"tax.py": TAX.replace("2)", "4)")})
    new = story.commit("Bump the version", {"VERSION": "1.1"}, tag="v1.1")
    story.index(commits=1)

    (link,), facets = story.lineage("tax")["lineage"], story.facets("tax")

    assert (link["before_revision"], link["after_revision"], link["exact"]) == (old, new, False)
    assert story.ask("get_evidence", ids=[link["id"]])["items"][0]["revision_sha"] is None
    assert "Round finer" in facets["why"]["summary"]
    assert "Bump" not in facets["why"]["summary"]
    episode = story.ask("trace", selector={"kind": "revision", "revision": new})["episodes"][0]
    assert link["id"] not in [each["id"] for each in episode["events"]]


def test_a_merges_change_leads_to_the_commits_that_it_brought_in(story):
    story.commit("Start", {"tax.py": TAX})
    story.repo.git("switch", "--quiet", "-c", "topic")
    story.commit("Round finer", {"tax.py": TAX.replace("2)", "4)")})
    story.repo.git("switch", "--quiet", "-")
    story.repo.git("merge", "--quiet", "--no-ff", "--no-edit", "topic")
    story.index()

    (episode,) = story.ask("trace", selector={"kind": "revision", "revision": "HEAD"})["episodes"]

    assert [(each["summary"][:11], each["reason"]) for each in episode["qualified_leads"]] == [
        ("Round finer", "merged_here")
    ]
    assert "Round finer" in story.facets("tax")["why"]["summary"]


def test_a_release_of_another_branch_removes_nothing(story):
    story.commit("Start", {"a.py": TAX}, tag="v1.0")
    story.repo.git("branch", "stable")
    story.commit("Add", {"a.py": TAX + SLUG}, tag="v2.0")
    story.repo.git("switch", "--quiet", "stable")
    story.commit("Fix", {"a.py": TAX + RETRY}, tag="v1.1")
    story.repo.git("switch", "--quiet", "-")
    story.commit("Go on")
    story.index()

    assert story.lineage("slugify")["lineage"] == []
    assert {each.partition(":")[0] for each in story.lineage("retry")["gaps"]} == {"absent_at_reference", "side_branch"}


def test_a_file_that_cannot_be_read_is_no_certain_removal(story):
    story.commit("Start", {"a.py": TAX})
    story.commit("Break it", {"a.py": b"\0\1\2"})
    story.index()

    assert [each["trust"] for each in story.lineage("tax")["lineage"]] == ["ambiguous"]


def test_moving_a_statement_out_of_its_block_is_an_edit(story):
    inside = "def pay(card):\n    if card.valid:\n        log()\n        charge()\n"
    story.commit("Start", {"a.py": inside})
    story.commit("Indent by two", {"a.py": inside.replace("    ", "  ")})
    always = story.commit("Always charge", {"a.py": inside.replace("    charge", "charge")})
    story.index()

    assert [(each["relation"], each["after_revision"]) for each in story.lineage("pay")["lineage"]] == [
        ("same_as", always)
    ]


def test_a_short_function_is_followed_in_the_encoding_that_its_file_declares(story):
    story.commit("Add", {"cart.py": "# coding: cp1251\ndef итог():\n    return 1\n".encode("cp1251")})
    story.commit("Rename", {"cart.py": "# coding: cp1251\ndef сумма():\n    return 1\n".encode("cp1251")})
    story.index()

    assert "renamed_to" in str(story.lineage("сумма"))
