//! A lock of mmbt 0.1 holds fewer facts of an endpoint than one of today.

use super::LOCK;
use super::stand_ins::StandIn;
use crate::building::kit::*;
use crate::support::Lab;

/// As mmbt 0.1 wrote it for the recorded llama.cpp.
const OLDER_LOCK: &str = include_str!("../wire/llama.cpp/0.1.0.lock");

fn lab_with_older_lock() -> Lab {
    let lab = StandIn::llama_cpp().lab();
    lab.write(LOCK, OLDER_LOCK);
    lab
}

#[test]
fn its_pins_stay_until_a_fact_that_it_has_learned_changes() {
    let lab = lab_with_older_lock();
    lab.mmbt(&["freeze", "demo"]).exits(0);
    lab.build();
    assert!(lab.scorecard()["pins"]["runtime"]["told"]["sampling"].is_null());
    assert_has(&lab.read(LOCK), "temperature: 0.8");

    // A build with nothing to do learns too, and so does one that has lost its lock.
    let learned = lab.read(LOCK);
    lab.write(LOCK, OLDER_LOCK);
    assert_eq!((measured(&lab).len(), lab.read(LOCK)), (0, learned.clone()));
    std::fs::remove_file(lab.path(LOCK)).unwrap();
    assert_eq!((measured(&lab).len(), lab.read(LOCK)), (0, learned.clone()));
    lab.write(LOCK, OLDER_LOCK);
    lab.mmbt(&["pin"]).exits(0).says("0 measured cells");
    assert_eq!(lab.read(LOCK), learned);

    let greedy = StandIn::llama_cpp().with("0.800000011920929", "0.0");
    greedy.start_in(&lab);
    lab.build().complains("temperature 0.8 to 0");
    lab.mmbt(&[
        "invalidate",
        "demo",
        "own/hello/2",
        "--reason",
        "to measure again",
    ])
    .exits(0);
    lab.mmbt(&["build"])
        .exits(1)
        .complains("mmbt pin demo runtime");
    lab.mmbt(&["pin"])
        .exits(0)
        .says("1 measured cell")
        .says("mmbt amend");
}

#[test]
fn knowing_more_of_the_same_endpoint_is_no_difference_between_arms() {
    let lab = lab_with_older_lock();
    let sampled = format!("{}sampling: {{temperature: 0.5}}\n", lab.read(PIPELINE));
    lab.write("pipelines/newer.yaml", sampled);
    lab.build();
    lab.mmbt(&["compare", "demo", "newer"])
        .exits(0)
        .says("they differ only in sampling");
}
