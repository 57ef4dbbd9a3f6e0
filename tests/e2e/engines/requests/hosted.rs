//! Stand-ins for hosted APIs, written from their documents and their users' reports.

use super::*;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// It refuses each field that one of OpenAI, Gemini and Mistral does. Its model thinks unseen, for
/// longer than a probe first allows.
fn strict(request: &Request) -> Option<Response> {
    let body = &request.body;
    if body.get("seed").is_some() {
        let message = "Invalid JSON payload received. Unknown name \"seed\": Cannot find field.";
        return Some(Response::json(
            400,
            json!([{"error": {"message": message}}]),
        ));
    }
    if body.get("stream_options").is_some() {
        let detail = json!([{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]);
        return Some(Response::json(422, json!({"detail": detail})));
    }
    if body.get("max_tokens").is_some() {
        return Some(error(
            400,
            "Unsupported parameter: 'max_tokens' is not supported with this model. Use \
             'max_completion_tokens' instead.",
        ));
    }
    if body.get("temperature").is_some() {
        return Some(error(400, "Unsupported value: 'temperature' must be 1."));
    }
    if body.get("top_k").is_some() {
        return Some(error(400, "Request contains an invalid argument."));
    }

    let limit = body["max_completion_tokens"].as_u64()?;
    if limit > 3000 {
        return None;
    }
    let details = json!({"reasoning_tokens": limit});
    let usage = json!({"completion_tokens": limit, "completion_tokens_details": details});
    let ending = chunk(json!({}), Some("length"));
    Some(Response::stream(&[ending, json!({"usage": usage})]))
}

#[test]
fn mmbt_s_own_fields_adapt_once_and_the_scorecard_states_no_seed() {
    let lab = hello();
    lab.write("rules/suites/sums/dataset.yaml", SUMS);
    lab.write("rules/suites/sums/table.csv", passing_rows(2));
    lab.pipeline("suites: {own: {n: 1}, sums: {}}\nlimits: {reply_tokens: 5000}");
    lab.server.intercept(strict);
    lab.build();

    for field in ["seed", "stream_options", "max_tokens", "temperature"] {
        let last = chats(&lab)
            .iter()
            .rposition(|it| it.body.get(field).is_some());
        assert!(last.unwrap() < 4, "{field}");
    }
    let asked = lab.server.task_requests();
    assert!(
        asked
            .iter()
            .all(|it| it.body["max_completion_tokens"] == 5000)
    );
    for task in ["hello", "i1"] {
        assert_eq!(ending(&lab, task), "pass done");
    }
    assert_has(&markdown(&lab), "3 cells ran with no seed in force");
    assert!(!markdown(&lab).contains("seed\":42"));
    lab.mmbt(&["verify", "--strict"]).exits(0);
}

#[test]
fn a_setting_of_the_user_s_that_is_refused_stops_the_campaign_by_its_key() {
    for (sampling, said) in [
        ("temperature: 0.2, top_p: 0.9", "`sampling.temperature`:"),
        ("top_k: 5, top_p: 0.9", "`sampling.top_k`:"),
        ("seed: 42", "`sampling.seed`"),
    ] {
        let lab = hello();
        append(
            &lab,
            PIPELINE,
            &format!("sampling: {{{sampling}}}\nwarmup: []"),
        );
        lab.server.intercept(strict);
        lab.mmbt(&["build"]).exits(1).complains(said);
        assert!(lab.server.task_requests().is_empty(), "{sampling}");
    }
}

#[test]
fn all_slots_wait_out_a_rate_limit_and_the_wait_is_not_the_model_s_time() {
    let mut by_header = error(429, "Rate limit reached");
    for (name, value) in [("remaining", "0"), ("reset", "1.5s")] {
        let name = format!("x-ratelimit-{name}-requests");
        by_header.headers.push((name, value.to_owned()));
    }
    let gemini =
        json!({"message": "You exceeded your current quota", "details": [{"retryDelay": "1.5s"}]});
    let by_body = Response::json(429, json!([{"error": gemini}]));

    for refusal in [by_header, by_body] {
        let lab = lab_of(SUMS, &passing_rows(4));
        serve_with(&lab, "slots: 2");
        let times = Arc::new(Mutex::new(Vec::new()));
        let noted = times.clone();
        lab.server.intercept(move |request| {
            if !request.is_task() {
                return None;
            }
            let mut noted = noted.lock();
            noted.push(Instant::now());
            match noted.len() {
                1 => Some(refusal.clone()),
                2 => Some(Response::usual(request).after(Duration::from_millis(500))),
                _ => None,
            }
        });
        lab.build();

        let times = times.lock();
        assert!(times[2] - times[0] >= Duration::from_millis(1500));
        assert_eq!(lab.cohort()["raw"], 4);
        for item in lab.scorecard()["cells"].as_array().unwrap() {
            assert!(item["wall_s"].as_f64().unwrap() < 1.5);
        }
    }
}

#[test]
fn a_quota_that_is_used_up_stops_the_campaign_at_once_and_leaves_no_result() {
    let quota = json!({"message": "Check your plan.", "code": "insufficient_quota"});
    let refusals = [
        Response::json(429, json!({"error": quota})),
        error(429, "Limit reached for today. Please try again in 7h12m0s."),
    ];
    for refusal in refusals {
        let lab = hello();
        lab.pipeline("suites: {own: {n: 9}}");
        lab.server
            .intercept(move |request| request.is_task().then(|| refusal.clone()));
        let build = lab.mmbt(&["build", "--json"]).exits(1).complains("used up");
        assert_eq!(build.ids("run", "built"), NONE);
        assert_eq!(lab.server.task_requests().len(), 1);
    }
}

#[test]
fn signed_reasoning_goes_back_as_it_came() {
    let signature = json!({"google": {"thought_signature": "c2ln"}});
    let function = json!({"name": "bash", "arguments": "{\"command\":\"true\"}"});
    let call =
        json!({"id": "a", "type": "function", "function": function, "extra_content": signature});
    let thought = |piece: Json| {
        chunk(
            json!({"reasoning": piece["text"], "reasoning_details": [piece]}),
            None,
        )
    };
    let reply = Response::stream(&[
        thought(json!({"type": "reasoning.text", "index": 0, "text": "Let "})),
        thought(json!({"type": "reasoning.text", "index": 0, "text": "me"})),
        thought(json!({"type": "reasoning.text", "index": 0, "signature": "s"})),
        chunk(json!({"tool_calls": [call]}), Some("tool_calls")),
    ]);
    let lab = hello();
    lab.server.intercept(move |request| {
        (request.is_task() && request.turn() == 0).then(|| reply.clone())
    });
    lab.build();

    let block = json!({"type": "reasoning.text", "index": 0, "text": "Let me", "signature": "s"});
    assert_eq!(
        lab.server.task_requests()[1].messages()[1],
        json!({
            "role": "assistant",
            "content": "",
            "reasoning": "Let me",
            "reasoning_details": [block],
            "tool_calls": [call],
        })
    );
}
