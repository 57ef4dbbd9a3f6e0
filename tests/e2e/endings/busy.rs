//! A request that generated nothing is sent again within its attempt, and the wait is not the model's time.

use super::*;
use crate::support::wait_until;
use parking_lot::Mutex;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

#[test]
fn refusals_of_some_requests_do_not_favour_short_attempts() {
    let steps: String = (0..50)
        .map(|step| format!("write {} x\n", "f".repeat(step + 1)))
        .collect();
    let lab = lab_with(&[("long", &format!("{steps}{WRITE_BLUE}"), BLUE)]);
    lab.pipeline("suites: {own: {n: 8}}");
    serve_with(&lab, "slots: 8");
    let requests = Counter::default();
    lab.server.intercept(move |request| {
        if request.is_task() && request.body["seed"].as_u64()? % 2 == 0 {
            return Some(Response::text(request, "I give up."));
        }
        (requests.next() % 30 == 29).then(|| error(429, "slow down"))
    });
    lab.build();
    assert_eq!([&lab.cohort()["raw"], &excluded(&lab)], [4, 0]);
}

#[test]
fn a_request_that_generated_nothing_is_sent_again_whatever_went_wrong() {
    let events = |text: &str| Response::bytes(200, "text/event-stream", text);
    let pings = Response {
        pieces: vec![
            Piece::Bytes(b": ping\n\n".to_vec()),
            Piece::Pause(Duration::from_secs(60)),
        ],
        ..events("")
    };
    let faults = [
        ("status-500", error(500, "out of memory")),
        ("odd-400", error(400, "try that once more")),
        ("loading", error(503, "Loading model")),
        ("busy", error(429, "slow down")),
        (
            "overloaded",
            Response::stream(&[json!({"error": {"message": "Overloaded"}})]),
        ),
        (
            "gateway",
            Response::bytes(502, "text/html", "<html>Bad gateway</html>"),
        ),
        ("error-as-body", error(200, "out of memory")),
        ("empty-body", events("")),
        (
            "no-token",
            Response::stream(&[finish("stop"), json!({"usage": {"completion_tokens": 0}})]),
        ),
        (
            "only-a-role",
            events(&format!(
                "data: {}\n\n",
                chunk(json!({"role": "assistant"}), None)
            )),
        ),
        (
            "web-page",
            Response::bytes(200, "text/html", "<html>Log in</html>"),
        ),
        ("only-pings", pings),
    ];
    let lab = lab_with_second_replies(WRITE_BLUE, &faults);
    serve_with(&lab, "silence_s: 5");
    let (met, pending) = (Mutex::new(Vec::new()), faults.clone());
    lab.server.intercept(move |request| {
        let (name, fault) = pending
            .iter()
            .find(|(name, _)| request.prompt().lines().next() == Some(name))?;
        let is_first = request.turn() == 1 && !met.lock().contains(name);
        is_first.then(|| {
            met.lock().push(*name);
            fault.clone()
        })
    });
    lab.build();
    for (name, _) in faults {
        assert_eq!(ending(&lab, name), "pass done", "{name}");
        assert_eq!(
            entries(&lab, name, "assistant")[1]["sent_again"]
                .as_array()
                .unwrap()
                .len(),
            1,
            "{name}"
        );
    }
    assert_eq!(excluded(&lab), 0);
}

#[test]
fn retry_after_is_obeyed_and_the_wait_counts_against_no_limit() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    append(&lab, PIPELINE, "limits: {wall_s: 5}");
    let asked = Arc::new(Mutex::new(Vec::new()));
    let noted = asked.clone();
    lab.server.intercept(move |request| {
        if !request.is_task() || request.turn() != 1 {
            return None;
        }
        noted.lock().push(Instant::now());
        let mut busy = error(429, "slow down");
        busy.headers
            .push(("Retry-After".to_owned(), "6".to_owned()));
        (noted.lock().len() == 1).then_some(busy)
    });
    lab.build().complains("waiting");
    assert_eq!(ending(&lab, "hello"), "pass done");
    let [first, second] = asked.lock()[..] else {
        panic!("it was not sent exactly twice")
    };
    assert!(second - first >= Duration::from_secs(6));
}

#[test]
fn a_server_that_is_busy_from_the_start_is_outlasted_by_pins_probes_and_cells() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    let refusals = Mutex::new(std::collections::HashMap::<String, u32>::new());
    lab.server.intercept(move |request| {
        let mut refusals = refusals.lock();
        let so_far = refusals
            .entry(format!("{} {}", request.path, request.prompt()))
            .or_default();
        *so_far += 1;
        (*so_far <= 4).then(|| error(429, "slow down"))
    });
    lab.build();
    assert_eq!(
        (ending(&lab, "hello").as_str(), excluded(&lab)),
        ("pass done", json!(0))
    );
}

#[test]
fn a_server_that_stays_busy_for_longer_than_silence_s_ends_the_build_with_no_result() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    serve_with(&lab, "silence_s: 1");
    let is_busy = std::sync::atomic::AtomicBool::new(false);
    lab.server.intercept(move |request| {
        is_busy.fetch_or(request.is_task(), Ordering::SeqCst);
        (is_busy.load(Ordering::SeqCst) && request.body.is_object())
            .then(|| error(503, "try later"))
    });
    let build = lab
        .mmbt(&["build", "--json"])
        .exits(1)
        .complains("serve.silence_s");
    assert_eq!(build.ids("run", "failed").len(), 1);
}

#[test]
fn an_endpoint_that_fails_everything_for_a_while_costs_no_attempt_unless_it_comes_back_changed() {
    for digest_afterwards in ["abc", "def"] {
        let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
        let failures = AtomicUsize::new(0);
        lab.server.intercept(move |request| {
            let so_far = failures.load(Ordering::SeqCst);
            if request.path == "/api/tags" {
                let digest = if so_far == 0 {
                    "abc"
                } else {
                    digest_afterwards
                };
                return Some(Response::json(
                    200,
                    json!({"models": [{"name": "stand-in", "digest": digest}]}),
                ));
            }
            let is_down = (request.is_task() && request.turn() == 1 && so_far == 0)
                || (1..6).contains(&so_far);
            is_down.then(|| {
                failures.fetch_add(1, Ordering::SeqCst);
                error(500, "it is not well")
            })
        });
        if digest_afterwards == "abc" {
            lab.build();
            assert_eq!(
                (ending(&lab, "hello").as_str(), excluded(&lab)),
                ("pass done", json!(0))
            );
        } else {
            lab.mmbt(&["build"])
                .exits(1)
                .complains("differs from its pin");
        }
    }
}

/// Like llama-server, it offers to keep each connection and closes it after one stream. Returns its URL.
fn server_that_closes_late(upstream: u16) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let answer = move |mut client: TcpStream| {
        let mut reader = BufReader::new(client.try_clone().ok()?);
        let head: Vec<_> = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("content-length: "))
            .unwrap_or("0");
        let mut body = vec![0; length.parse().ok()?];
        reader.read_exact(&mut body).ok()?;

        let mut server = TcpStream::connect(("127.0.0.1", upstream)).ok()?;
        server
            .write_all(&[(head.join("\r\n") + "\r\n\r\n").as_bytes(), &body].concat())
            .ok()?;
        let response = std::io::read_to_string(server).ok()?;
        let (head, body) = response.split_once("connection: close\r\n\r\n")?;
        client
            .write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .ok()?;
        std::thread::sleep(Duration::from_millis(50));
        Some(())
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            std::thread::spawn(move || answer(client));
        }
    });
    url
}

#[test]
fn a_kept_connection_that_the_server_closes_late_costs_no_attempt() {
    let lab = lab_with(&[(
        "hello",
        &format!("write a 1\nwrite bb 2\nwrite ccc 3\n{WRITE_BLUE}"),
        BLUE,
    )]);
    lab.edit(
        PIPELINE,
        &lab.server.url(),
        &server_that_closes_late(lab.server.port),
    );
    lab.build();
    assert_eq!(
        (ending(&lab, "hello").as_str(), excluded(&lab)),
        ("pass done", json!(0))
    );
}

fn telling(request: &Request) -> Option<Response> {
    match request.path.as_str() {
        "/api/tags" => Some(Response::json(
            200,
            json!({"models": [{"name": "stand-in", "digest": "abc123"}]}),
        )),
        "/props" => Some(Response::json(200, json!({"build_info": "b9222"}))),
        _ => None,
    }
}

#[test]
fn a_failed_request_for_a_fact_is_not_an_absent_fact() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    lab.server.intercept(telling);
    lab.build();
    let lock = lab.read("pipelines/demo.lock");
    for (path, command) in [
        ("/api/tags", "pin"),
        ("/props", "pin"),
        ("/api/tags", "build"),
        ("/props", "build"),
    ] {
        let asked = Counter::default();
        lab.server.intercept(move |request| {
            if request.path == path && asked.next() % 2 == 0 {
                Some(error(503, "busy"))
            } else {
                telling(request)
            }
        });
        lab.mmbt(&[
            "invalidate",
            "demo",
            "own/hello/1",
            "--reason",
            "to deploy again",
        ])
        .exits(0);
        lab.mmbt(&[command, "demo"]).exits(0);
        lab.build();
        assert_eq!(lab.read("pipelines/demo.lock"), lock);
    }

    lab.server
        .intercept(|request| (!request.path.starts_with("/v1")).then(|| error(503, "busy")));
    lab.mmbt(&["pin", "demo", "model"])
        .exits(1)
        .complains("503")
        .complains("no pin was changed");
    assert_eq!(lab.read("pipelines/demo.lock"), lock);
}

#[test]
fn the_gate_s_checks_are_not_the_model_s_time() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    lab.write(
        "rules/suites/own/hello/task.yaml",
        "gate: [{run: sleep 4}]\nlimits: {wall_s: 3}",
    );
    lab.server.intercept(|request| {
        // The first `done` is followed by more work, which a clock that ran during the gate would forbid.
        let both = [
            call("a", 0, "bash", json!({"command": "true"})),
            call("b", 1, "done", json!({})),
            finish("tool_calls"),
        ];
        (request.is_task() && request.turn() == 1).then(|| Response::stream(&both))
    });
    let build = Background::build(&lab);
    wait_until("the build ends", || build.has_ended());
    build.finish().exits(0);
    assert_eq!(ending(&lab, "hello"), "pass done");
    assert!(cell(&lab, "hello")["wall_s"].as_f64().unwrap() < 4.0);
}

#[test]
fn the_causes_for_which_a_request_was_sent_again_name_nothing_private() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
    let asked = Counter::default();
    lab.server.intercept(move |request| {
        let is_first = request.is_task() && asked.next() == 0;
        is_first.then(|| error(500, "in /home/bobby/x.py, at 10.1.2.3"))
    });
    lab.build();
    assert_has(
        entries(&lab, "hello", "assistant")[0]["sent_again"][0]
            .as_str()
            .unwrap(),
        "x.py",
    );
    for private in ["bobby", "10.1.2.3"] {
        assert!(
            files_holding(&lab.path("benchmarks"), private).is_empty(),
            "{private}"
        );
    }
}
