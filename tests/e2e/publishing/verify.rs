use crate::support::Lab;

#[test]
fn a_built_campaign_verifies() {
    let lab = Lab::new();
    lab.build();
    lab.mmbt(&["verify"]).exits(0).says("2 measured cells");
}
