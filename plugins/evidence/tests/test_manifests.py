from covledger_evidence_api import Evidence


def test_a_review_leaves_one_manifest_for_the_next_index(make_host, shop):
    host = make_host(shop)
    service = host.context().service(Evidence)

    def manifests(**asked):
        return service.ask(host.context(), "review_list_manifests", {"limit": 25} | asked)["data"]["data"]["items"]

    service.index(host.context())
    shop.write("cart.py", (shop.path / "cart.py").read_text() + "x = 1\n")
    shop.write("tax.py", "rate = 1\n")
    shop.write("dist/bundle.js", "x()\n")
    host.call("coverage_import", report_path=shop.lcov({"cart.py": {1: 1, 10: 0}}))
    host.call("coverage_review")
    host = make_host(shop)
    host.call("coverage_review")
    assert manifests() == []

    service.index(host.context())

    (found,) = manifests()
    assert [(u["file_path"], u["file_status"], u["diff_bytes"], u["coverage_state"]) for u in found["units"]] == [
        ("cart.py", "modified", 6, "reviewed"),
        ("dist/bundle.js", "added", 4, "skipped"),
        ("tax.py", "added", 9, "failed"),
    ]
    assert (found["target"]["diff_mode"], found["complete_coverage"], found["stale"]) == ("worktree", False, False)
    assert found["qualification_counts"]["qualified"] == 1
    shop.write("tax.py", "rate = 2\n")
    assert manifests(review_id=found["review_id"])[0]["stale"] is True
    assert manifests(review_id="another") == []


def test_coverage_is_joined_only_to_the_text_that_it_measured(make_host, shop):
    host = make_host(shop)
    service = host.context().service(Evidence)

    def gaps():
        service.index(host.context())
        found = service.ask(host.context(), "graph_get_node", {"node": "discount"})["data"]["data"]["gaps"]
        return [gap.partition(":")[0] for gap in found if gap.startswith("coverage")]

    assert gaps() == ["coverage_missing"]
    report = shop.write("lcov.info", f"TN:test_half\nSF:cart.py\nDA:8,1\nDA:9,{2**70}\nend_of_record\n")
    host.call("coverage_import", report_path=report)
    assert gaps() == ["coverage_assumed"]
    shop.commit({"test_cart.py": "x = 1\n"})
    assert gaps() == ["coverage_outdated"]
    shop.commit({"cart.py": "def discount():\n    pass\n"})
    assert gaps() == ["coverage_stale"]
