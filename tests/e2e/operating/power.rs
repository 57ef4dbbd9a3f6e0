//! `power_limit_w`: checked, set, held and put back.

use super::cards::Cards;
use super::kit::*;
use super::service::{Service, build_and_guardian};
use super::*;
use crate::support::{Ran, is_alive, wait_until};

fn capped_lab(watts: u32) -> (Lab, Cards, Service) {
    let (lab, service) = Service::with_lab("");
    lab.edit(
        PIPELINE,
        "engine: command",
        &format!("engine: command, replicas: [{{gpus: [1]}}], power_limit_w: {watts}"),
    );
    let cards = Cards::beside(&lab);
    (lab, cards, service)
}

fn build_held_in_a_cell(lab: &Lab, cards: &Cards) -> (Background, Gate) {
    let gate = Gate::before(lab, model::is_cell);
    let build = Background::start(&mut cards.command(lab, &["build", "--json"]));
    gate.wait();
    assert_eq!(cards.limits_w(), [450, 300]);
    (build, gate)
}

#[test]
fn the_limit_is_set_on_the_named_card_alone_and_put_back() {
    let (lab, cards, service) = capped_lab(300);
    let (build, gate) = build_held_in_a_cell(&lab, &cards);
    gate.open();
    build.finish().exits(0);
    assert_eq!(cards.limits_w(), [450, 450]);
    service.assert_came_back_once();
    assert_eq!(
        receipts(&lab, "run")[0]["circumstances"]["gpus"][0]["power_limit_w"],
        300.0
    );
    for page in ["scorecard.md", "report.html"] {
        assert_has(
            &lab.read(&format!("benchmarks/demo/{page}")),
            "power limit 1 (450 W): ok",
        );
    }
    verify(&lab);
}

#[test]
fn the_limit_is_put_back_after_kill_9_even_with_no_production() {
    let (lab, cards, service) = capped_lab(300);
    lab.edit(PIPELINE, &service.yaml(""), "");
    let (build, _gate) = build_held_in_a_cell(&lab, &cards);
    build.signal(Signal::SIGKILL);
    service.wait_until_given_back();
    assert_eq!(cards.limits_w(), [450, 450]);
}

#[test]
fn a_limit_that_cannot_be_put_back_fails_the_restore_but_production_starts() {
    let (lab, cards, service) = capped_lab(300);
    let (build, _gate) = build_held_in_a_cell(&lab, &cards);
    let (_, guardian) = build_and_guardian(&lab);
    kill_9(guardian);
    wait_until("the guardian is dead", || !is_alive(guardian));
    build.signal(Signal::SIGKILL);
    cards.set(1, "locked", "");
    Ran::of(&mut cards.command(&lab, &["restore"]))
        .exits(1)
        .complains("-pl 450");
    assert!(service.path("up").exists());
    cards.drop_support(1, "locked");
    Ran::of(&mut cards.command(&lab, &["restore"])).exits(0);
    assert_eq!(cards.limits_w(), [450, 450]);
    service.assert_came_back_once();
}

#[test]
fn a_limit_that_the_card_cannot_have_is_found_before_production_stops() {
    let (lab, cards, service) = capped_lab(700);
    cards.build(&lab).exits(1).complains("100 to 600 W");
    cards.drop_support(1, "limit");
    cards
        .build(&lab)
        .exits(1)
        .complains("reports no power limit");
    service.assert_untouched();
}

#[test]
fn without_permission_the_campaign_runs_only_on_a_card_that_has_the_limit_already() {
    let (lab, cards, service) = capped_lab(300);
    cards.set(1, "locked", "");
    cards
        .build(&lab)
        .exits(1)
        .complains("sudo nvidia-smi -i 1 -pl 300");
    assert_eq!(lab.starts().len(), 0);
    service.assert_untouched();
    cards.set(1, "limit", 300_000);
    cards.build(&lab).exits(0);
    assert_eq!(cards.limits_w(), [450, 300]);
    verify(&lab);
}

#[test]
fn a_limit_that_is_lost_in_a_cell_excludes_it_and_stops_the_campaign() {
    let (lab, cards, service) = capped_lab(300);
    lab.edit(PIPELINE, "n: 1", "n: 3");
    let (build, gate) = build_held_in_a_cell(&lab, &cards);
    cards.set(1, "limit", 600_000);
    gate.open();
    let build = build.finish().exits(1);
    assert_has(&reason(&build, "demo:run/own/hello/1"), "600 W, not 300 W");
    assert_eq!(
        (build.ids("run", "built").len(), receipts(&lab, "run").len()),
        (0, 1)
    );
    assert_eq!(cards.limits_w(), [450, 450]);
    service.assert_came_back_once();
    cards.build(&lab).exits(0);
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [3, 1]
    );
    verify(&lab);
}

#[test]
fn a_lower_limit_from_elsewhere_is_noticed_and_the_set_one_is_put_back() {
    let (lab, cards, service) = capped_lab(300);
    cards.set(1, "cap", 250_000);
    cards
        .build(&lab)
        .exits(1)
        .complains("its enforced limit is 250 W");
    service.assert_untouched();

    cards.set(1, "cap", 400_000);
    let (build, gate) = build_held_in_a_cell(&lab, &cards);
    cards.set(1, "cap", 200_000);
    gate.open();
    let build = build.finish().exits(1);
    assert_has(
        &reason(&build, "demo:run/own/hello/1"),
        "enforced power limit of 200 W, not 300 W",
    );
    assert_eq!(cards.limits_w(), [450, 450]);
    service.assert_came_back_once();
}
