//! vLLM served from an image.

use super::images::{Image, skip};
use super::kit::*;
use crate::support::Lab;
use nix::sys::signal::Signal;
use std::process::Command;

#[test]
fn a_server_in_an_image_is_pinned_sees_its_weights_and_leaves_no_container_even_after_a_kill() {
    let lab = Lab::new();
    let (source, relay) = (
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/tasks/relay.c"),
        lab.outer.path().join("vllm"),
    );
    if !Command::new("cc")
        .args(["-static", source, "-o"])
        .arg(&relay)
        .status()
        .is_ok_and(|status| status.success())
    {
        return skip("cc cannot build a static program here");
    }
    let Some(image) = Image::with(
        "docker",
        &lab,
        &[("bin/vllm", &std::fs::read(relay).unwrap())],
    ) else {
        return;
    };
    lab.write("model/tiny/config.json", "{}");
    lab.write("model/tiny/model.safetensors", "weights");
    let serve = format!(
        "{{engine: vllm, image: '{}', env: {{UPSTREAM: '{}'}}}}",
        image.tag, lab.server.port
    );
    lab.write(
        PIPELINE,
        format!(
            "model: {{path: model/tiny, name: stand-in}}\nserve: {serve}\nsuites: {{own: {{n: 2}}}}"
        ),
    );
    lab.build();
    assert_eq!(lab.cohort()["raw"], 2);
    assert_has(&lab.read("pipelines/demo.lock"), &image.id);
    assert_eq!(
        files_holding(&lab.path("benchmarks"), "the weights are read-only").len(),
        1
    );
    assert_eq!(image.containers(), NONE);

    // The tag moves to an image without a server, and the pinned server now ignores SIGTERM.
    let _empty = image.successor(&[]);
    lab.edit(PIPELINE, "env: {", "env: {STUBBORN: 'yes', ");
    let gate = Gate::before(&lab, |request| request.is_task());
    let build = Background::build(&lab);
    gate.wait();
    assert_eq!(image.containers().len(), 1);
    assert_eq!(build.signal(Signal::SIGKILL).status, None);
    image.wait_until_unused();
}
