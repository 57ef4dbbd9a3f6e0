//! A context that is shared, cut in silence, or not the same from one build to the next.

use super::*;
use crate::support::wait_until;
use std::sync::Arc;

#[test]
fn cells_that_fit_alone_are_not_failed_by_a_cache_that_they_share() {
    let lab = lab_with(&[("hello", WRITE_BLUE, BLUE), ("long", "bash seq 900", BLUE)]);
    lab.pipeline("suites: {own: {n: 3}}");
    serve_with(&lab, "slots: 3");
    let (first_three, in_flight) = (Arc::new(AtomicUsize::new(0)), AtomicUsize::new(0));
    lab.server.intercept(move |request| {
        if !request.is_task() {
            return None;
        }
        if tokens_in(request) > 500 {
            let overflow = json!({"message": "request (910 tokens) exceeds the available context size (500 tokens)"});
            return Some(Response::json(400, json!({"error": overflow})));
        }
        let others = in_flight.fetch_add(1, Ordering::SeqCst);
        let is_early = first_three.fetch_add(1, Ordering::SeqCst) < 3;
        wait_until("three are in flight", || first_three.load(Ordering::SeqCst) >= 3);
        std::thread::sleep(std::time::Duration::from_millis(20));
        in_flight.fetch_sub(1, Ordering::SeqCst);
        match others {
            _ if !is_early && others == 0 => None,
            0 => Some(error_after_output("Context size has been exceeded.")),
            _ => Some(error(500, "Context size has been exceeded.")),
        }
    });
    lab.build().complains("one at a time");
    assert_eq!(
        lab.cohort()["finishes"],
        json!({"done": 3, "context_full": 3})
    );
    assert_eq!([&lab.cohort()["raw"], &excluded(&lab)], [3, 0]);
}

/// Ollama, with the model loaded by the first chat request. `counted` is what it leaves of a prompt that is too long.
fn ollama(lab: &Lab, context: usize, counted: fn(&Request) -> usize) {
    let is_loaded = std::sync::atomic::AtomicBool::new(false);
    lab.server.intercept(move |request| {
        if request.path == "/api/ps" {
            let loaded = json!([{"name": "stand-in:latest", "context_length": context}]);
            return Some(Response::json(
                200,
                json!({"models": if is_loaded.load(Ordering::SeqCst) { loaded } else { json!([]) }}),
            ));
        }
        is_loaded.fetch_or(request.body.is_object(), Ordering::SeqCst);
        // Its tokeniser makes three tokens of a word.
        let whole = 3 * tokens_in(request);
        let count = if whole > context { counted(request) } else { whole };
        request.body.is_object().then(|| with_usage(request, json!({"prompt_tokens": count, "completion_tokens": 9})))
    });
}

#[test]
fn a_prompt_that_ollama_cuts_in_silence_is_context_full() {
    let words = |count: usize| format!("{}\nsay It is blue.", "river ".repeat(count));
    let lab = lab_with(&[
        ("huge", &words(3000), BLUE),
        ("over", &words(1500), BLUE),
        ("fits", &words(1000), BLUE),
    ]);
    ollama(&lab, 4096, |_| 2050);
    lab.mmbt(&["build"]).exits(0).complains("dropped");
    assert_eq!(
        ["huge", "over", "fits"].map(|task| ending(&lab, task)),
        ["fail context_full", "fail context_full", "fail stopped"]
    );
}

#[test]
fn a_first_message_that_ollama_drops_is_noticed_although_the_count_grows() {
    let lab = lab_with(&[(
        "hello",
        &format!("{}\nbash seq 1300\n{WRITE_BLUE}", "river ".repeat(100)),
        BLUE,
    )]);
    ollama(&lab, 4096, |_| 3 * 1310);
    lab.build();
    assert_eq!(ending(&lab, "hello"), "fail context_full");
}

#[test]
fn a_context_that_ollama_does_not_really_give_is_refused_with_or_without_probes() {
    for warmup in ["[chat]", "[]"] {
        let lab = lab_with(&[("hello", WRITE_BLUE, BLUE)]);
        serve_with(&lab, "context: 32768");
        append(&lab, PIPELINE, &format!("warmup: {warmup}"));
        ollama(&lab, 1024, |_| 1024);
        let build = lab
            .mmbt(&["build", "--json"])
            .exits(1)
            .complains("only 1024")
            .complains("OLLAMA_CONTEXT_LENGTH");
        assert_eq!(build.ids("run", "built"), NONE);
    }
}

#[test]
fn a_cut_first_prompt_is_noticed_on_a_server_that_tells_no_context() {
    let lab = lab_with(&[(
        "huge",
        &format!("{}\nsay It is blue.", "river ".repeat(3000)),
        BLUE,
    )]);
    lab.server.intercept(|request| {
        request
            .is_task()
            .then(|| with_usage(request, json!({"prompt_tokens": 2050})))
    });
    lab.build();
    assert_eq!(ending(&lab, "huge"), "fail context_full");
}

#[test]
fn a_count_that_leaves_out_cached_tokens_is_no_lost_history() {
    let prompt = |name: &str| format!("{name}\n{WRITE_BLUE}");
    let lab = lab_with(&[
        ("told", &prompt("told"), BLUE),
        ("untold", &prompt("untold"), BLUE),
        ("lost", &prompt("lost"), BLUE),
    ]);
    lab.server.intercept(|request| {
        let name = request.prompt().lines().next()?;
        let usage = match (name, request.turn()) {
            ("told" | "untold" | "lost", 0) => json!({"prompt_tokens": 1700}),
            ("told", _) => {
                json!({"prompt_tokens": 40, "prompt_tokens_details": {"cached_tokens": 1710}})
            }
            // A changed first message is not in the cache.
            ("untold", _) if request.prompt() != format!("untold\n{WRITE_BLUE}") => {
                json!({"prompt_tokens": 1754})
            }
            ("untold" | "lost", _) => json!({"prompt_tokens": 40}),
            _ => return None,
        };
        Some(with_usage(request, usage))
    });
    lab.build();
    assert_eq!(
        ["told", "untold", "lost"].map(|task| ending(&lab, task)),
        ["pass done", "pass done", "pass context_full"]
    );
}

/// llama-server, which divides `--ctx-size`, or else `default`, among its slots.
fn dividing_server(lab: &Lab, heeds_the_flag: bool) {
    let start_of = crate::operating::model::start_finder(lab);
    lab.server.intercept(move |request| {
        if request.path != "/props" {
            return None;
        }
        let arguments: Vec<String> =
            serde_json::from_value(start_of(request)["arguments"].clone()).unwrap();
        let value = |flag: &str| {
            arguments
                .iter()
                .skip_while(|word| *word != flag)
                .nth(1)?
                .parse::<u64>()
                .ok()
        };
        let context = value("--ctx-size")
            .filter(|_| heeds_the_flag)
            .unwrap_or(8192)
            / value("--parallel")?;
        Some(Response::json(
            200,
            json!({"default_generation_settings": {"n_ctx": context}}),
        ))
    });
}

#[test]
fn more_slots_do_not_shrink_the_context_of_a_campaign_that_sets_none() {
    for heeds_the_flag in [true, false] {
        let lab = Lab::new();
        lab.write("m.gguf", "weights");
        llama_pipeline(&lab, "{path: m.gguf, name: stand-in}", ", slots: 1");
        dividing_server(&lab, heeds_the_flag);
        lab.build();
        lab.edit(PIPELINE, "slots: 1", "slots: 4");
        lab.edit(PIPELINE, "n: 2", "n: 3");
        if heeds_the_flag {
            assert_eq!(measured(&lab), ["hello/3"]);
            assert_eq!(flag(&lab, "--ctx-size"), "32768");
        } else {
            lab.mmbt(&["build"])
                .exits(1)
                .complains("2048 tokens")
                .complains("had 8192");
        }
    }
}

#[test]
fn an_ollama_whose_context_has_changed_gets_no_more_cells_until_the_pipeline_says_so() {
    let lab = Lab::new();
    ollama(&lab, 4096, |_| 4096);
    lab.build();
    ollama(&lab, 8192, |_| 8192);
    lab.edit(PIPELINE, "n: 2", "n: 3");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("had 4096")
        .complains("serve.context: 8192");
    serve_with(&lab, "context: 8192");
    assert_eq!(measured(&lab).len(), 3);
}
