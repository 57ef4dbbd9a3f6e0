//! A server that dies, hangs or sends garbage, at any moment from its start to the last cell.

use super::campaign::Campaign;
use super::kit::PIPELINE;
use super::rounds::{in_turn, rounds};
use super::tripwire::{Build, Moment, send};
use crate::support::server::{Piece, Request, Response};
use fastrand::Rng;
use nix::sys::signal::Signal;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// About as many as a build makes.
const REQUESTS: usize = 16;

type Garble = fn(&Request, &mut Rng) -> Response;

fn noise(random: &mut Rng) -> Vec<u8> {
    (0..random.usize(..3000)).map(|_| random.u8(..)).collect()
}

fn with_header(mut response: Response, name: &str, value: &str) -> Response {
    response.headers.push((name.to_owned(), value.to_owned()));
    response
}

fn cut(request: &Request, random: &mut Rng) -> Response {
    let mut response = Response::usual(request);
    if let Piece::Bytes(bytes) = &mut response.pieces[0] {
        bytes.truncate(random.usize(..bytes.len()));
    }
    response
}

const GARBLES: [Garble; 7] = [
    |_, random| Response::bytes(200, "text/event-stream", noise(random)),
    |_, random| Response::bytes(random.u16(100..600), "application/json", noise(random)),
    |_, random| {
        Response::bytes(
            200,
            "text/event-stream",
            [b"data: ", &noise(random)[..], b"\n\n"].concat(),
        )
    },
    |request, _| with_header(Response::usual(request), "transfer-encoding", "chunked"),
    |request, _| with_header(Response::usual(request), "not a\0header", ""),
    |request, random| with_header(cut(request, random), "content-length", "100000"),
    |request, random| {
        let mut hanging = cut(request, random);
        hanging.pieces.extend(
            request
                .body
                .is_object()
                .then_some(Piece::Pause(Duration::from_secs(120))),
        );
        hanging
    },
];

fn assert_survives(mut campaign: Campaign, build: Build) {
    let ran = build.finish();
    assert!(matches!(ran.status, Some(0 | 1)), "{}", ran.stderr);
    campaign.assert_production_is_up();
    campaign.lab.server.intercept(|_| None);
    campaign.lab.write(
        PIPELINE,
        campaign.lab.read(PIPELINE).replace("\"silence_s\": 2,", ""),
    );
    campaign.assert_recovers();
    campaign.assert_each_stop_had_one_start();
}

#[test]
fn garbage_or_silence_in_answer_to_any_request_changes_no_verdict() {
    rounds(7, |seed, random| {
        let (campaign, garble) = (Campaign::new(), in_turn(seed, &GARBLES));
        campaign
            .lab
            .edit(PIPELINE, "\"slots\"", "\"silence_s\": 2, \"slots\"");
        let (target, seen) = (random.usize(..REQUESTS), AtomicUsize::new(0));
        campaign.lab.server.intercept(move |request| {
            (seen.fetch_add(1, Ordering::SeqCst) == target)
                .then(|| garble(request, &mut Rng::with_seed(seed)))
        });
        let build = Build::start(&campaign, Moment::at(1));
        assert_survives(campaign, build);
    });
}

#[test]
fn a_server_that_is_killed_at_any_moment_changes_no_verdict() {
    rounds(4, |_, random| {
        let campaign = Campaign::new();
        let mut build = Build::until(&campaign, Moment::after("/evidence/warmup", 1));
        build.advance(random.i64(1..500));
        let servers = build.tree().into_iter().filter(|(_, name)| name == "relay");
        servers.for_each(|(pid, _)| send(Signal::SIGKILL, pid));
        assert_survives(campaign, build);
    });
}
