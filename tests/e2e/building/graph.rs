use crate::support::Lab;

#[test]
fn a_second_build_makes_nothing_and_asks_no_server() {
    let lab = Lab::new();
    let first = lab.build();
    assert_eq!(first.ids("run", "built"), ["demo:run/own/hello/1", "demo:run/own/hello/2"]);
    assert_eq!(lab.cohort()["raw"], 2);

    let requests = lab.server.requests().len();
    assert_eq!(lab.build().with_status("built"), [""; 0]);
    assert_eq!(lab.server.requests().len(), requests);
}
