//! What can be known beforehand never stops production.

use super::*;
use crate::operating::cards::Cards;
use crate::operating::service::Service;
use crate::support::server::Response;

fn with_server(serve: &str) -> (Lab, Service) {
    let lab = Lab::new();
    let service = Service::beside(&lab);
    lab.write("model.gguf", "weights");
    let rest = format!("suites: {{own: {{n: 1}}}}\n{}", service.yaml(""));
    lab.write(
        PIPELINE,
        format!("model: {{path: model.gguf, name: stand-in}}\nserve: {{{serve}}}\n{rest}\n"),
    );
    (lab, service)
}

#[track_caller]
fn assert_found_first(lab: &Lab, service: &Service, complaint: &str) {
    lab.mmbt(&["build"])
        .exits(1)
        .complains(complaint)
        .complains("production was not stopped");
    service.assert_untouched();
}

#[test]
fn a_servers_command_that_cannot_start() {
    let cases = [
        (
            "no-such-server --port {port}",
            "`no-such-server` was not found",
        ),
        (
            "A=1 exec ./model.gguf {port}",
            "`./model.gguf` was not found, or is not executable",
        ),
        ("python3 absent.py {port}", "absent.py does not exist"),
        ("sleep 1 && (true {port}", "the shell cannot read it"),
    ];
    for (command, complaint) in cases {
        let (lab, service) = with_server(&format!("engine: command, command: '{command}'"));
        assert_found_first(&lab, &service, complaint);
    }
}

#[test]
fn a_server_whose_interpreter_is_gone() {
    let (lab, service) = with_server("engine: vllm, binary: bin/vllm");
    lab.write("bin/vllm", "#!/no/such/venv/bin/python\n");
    set_mode(&lab.path("bin/vllm"), 0o755);
    assert_found_first(&lab, &service, "/no/such/venv/bin/python");
}

#[test]
fn a_flag_that_the_server_does_not_know() {
    // Like llama-server, `ls` reads its flags in order and leaves at `--version`.
    let (lab, service) = with_server("engine: llama.cpp, binary: /bin/ls, args: [--no-such-flag]");
    assert_found_first(&lab, &service, "--no-such-flag");
}

#[test]
fn a_start_command_that_could_not_bring_production_back() {
    let (lab, service) = Service::with_lab("");
    lab.edit(PIPELINE, &service.command("start"), "./misspelt start");
    assert_found_first(&lab, &service, "production.start");
}

#[test]
fn a_fallback_check_that_cannot_hold() {
    let (lab, service) = Service::with_lab("");
    lab.edit(PIPELINE, &service.command("fallback"), "no-such-probe");
    assert_found_first(&lab, &service, "no-such-probe");

    let check = format!(
        "http: '{}/models', api_key_env: FALLBACK_KEY",
        lab.server.url()
    );
    lab.edit(PIPELINE, "run: no-such-probe", &check);
    assert_found_first(&lab, &service, "FALLBACK_KEY is not set");
}

#[test]
fn an_endpoint_that_is_not_the_pinned_one() {
    let lab = Lab::new();
    let service = Service::beside(&lab);
    append(&lab, PIPELINE, &service.yaml(""));
    lab.build();
    service.assert_came_back_once();

    lab.edit(PIPELINE, "n: 2", "n: 3");
    let listing = json!({"data": [{"id": "stand-in", "root": "other"}]});
    lab.server.intercept(move |request| {
        (request.path == "/v1/models").then(|| Response::json(200, listing.clone()))
    });
    assert_found_first(&lab, &service, "differs from its pin");
}

#[test]
fn a_power_limit_that_no_candidate_may_set() {
    let (lab, service) = Service::with_lab("");
    append(
        &lab,
        PIPELINE,
        "topology: {candidates: {low: {power_limit_w: 200}, high: {power_limit_w: 300}}}",
    );
    let cards = Cards::beside(&lab);
    cards.set(1, "locked", "");

    cards
        .build(&lab)
        .exits(1)
        .complains("no candidate can be served")
        .complains("sudo nvidia-smi -i 1");

    assert_eq!(cards.limits_w(), [450, 450]);
    service.assert_untouched();
}
