#[path = "lib.rs"]
mod parcels;

#[test]
fn light_parcels_cost_by_weight() {
    assert_eq!(parcels::postage(100) - parcels::postage(0), 10);
}
