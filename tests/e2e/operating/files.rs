//! `production.files`: they are put back as they were, and nothing of production's is published.

use super::kit::*;
use super::service::Service;
use super::*;
use serde_json::json;
use std::os::unix::fs::MetadataExt;

fn mode(lab: &Lab, path: &str) -> u32 {
    lab.path(path).metadata().unwrap().mode() & 0o7777
}

/// Runs a build, and calls `meddle` while production is stopped.
fn build_while(lab: &Lab, meddle: impl FnOnce()) -> crate::support::Ran {
    let (gate, build) = (Gate::before(lab, model::is_cell), Background::build(lab));
    gate.wait();
    meddle();
    gate.open();
    build.finish()
}

#[test]
fn changed_deleted_and_opened_up_files_are_put_back_before_production_starts() {
    let (lab, service) =
        Service::with_lab(", files: [etc/changed, etc/opened, lost/deleted, ~/own]");
    lab.edit(PIPELINE, "start: ", "start: cat etc/changed > seen; ");
    let files = ["etc/changed", "etc/opened", "lost/deleted", "../home/own"];
    for file in files {
        lab.write(file, file);
        set_mode(&lab.path(file), 0o640);
    }
    let meddle = || {
        lab.write("etc/changed", "an edit of somebody's");
        lab.write("../home/own", "");
        set_mode(&lab.path("etc/opened"), 0o666);
        std::fs::remove_dir_all(lab.path("lost")).unwrap();
    };
    build_while(&lab, meddle)
        .exits(0)
        .complains("it is put back");
    service.assert_came_back_once();
    assert_eq!(
        files.map(|file| (lab.read(file), mode(&lab, file))),
        files.map(|file| (file.to_owned(), 0o640))
    );
    assert_eq!(lab.read("seen"), "etc/changed");
    assert_eq!(
        files_holding(&lab.path("../home/.local/state"), "an edit of somebody's").len(),
        1
    );
    assert_has(
        &lab.read("benchmarks/demo/scorecard.md"),
        "file 4 (digest and mode): ok",
    );
    verify(&lab);
}

#[test]
fn a_link_that_was_replaced_or_pointed_elsewhere_is_put_back() {
    let (lab, _service) = Service::with_lab(", files: [etc/replaced, etc/moved]");
    lab.write("etc/live", "live");
    lab.write("etc/spare", "spare");
    let link =
        |target: &str, path: &str| std::os::unix::fs::symlink(target, lab.path(path)).unwrap();
    let links = ["etc/replaced", "etc/moved"];
    for path in links.iter() {
        link("live", path);
    }
    let meddle = || {
        for path in links.iter() {
            std::fs::remove_file(lab.path(path)).unwrap();
        }
        lab.write("etc/replaced", "as sed -i leaves it");
        link("spare", "etc/moved");
    };
    build_while(&lab, meddle).exits(0);
    assert_eq!(links.map(|path| lab.read(path)), ["live", "live"]);
    assert!(links.iter().all(|path| lab.path(path).is_symlink()));
    assert_eq!(lab.read("etc/spare"), "spare");
    assert_eq!(
        files_holding(&lab.path("../home/.local/state"), "as sed -i leaves it").len(),
        1
    );
}

#[test]
fn a_file_that_start_changes_fails_the_restore() {
    let (lab, service) = Service::with_lab(", files: [config]");
    lab.write("config", "as it was");
    lab.edit(PIPELINE, "start: ", "start: echo new > config; ");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("file 1 (digest and mode)");
    assert_eq!(
        each(&list(&lab.scorecard()["restores"]), "/ok"),
        json!([false])
    );
    lab.mmbt(&["restore"]).exits(0);
    assert_eq!(lab.read("config"), "as it was");
    service.assert_came_back_once();
}

#[test]
fn a_file_that_cannot_be_copied_stops_nothing() {
    let (lab, service) = Service::with_lab(", files: [absent]");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("production.files")
        .complains("absent");
    lab.write("absent/inner", "");
    lab.mmbt(&["build"])
        .exits(1)
        .complains("production.files")
        .complains("absent");
    service.assert_untouched();
}

#[test]
fn production_s_commands_files_and_output_stay_in_the_private_folder() {
    let (lab, service) = Service::with_lab(", files: [hush-config]");
    lab.write("hush-config", "hush-content");
    lab.edit(
        PIPELINE,
        "stop: ",
        "stop: cat hush-config; echo hush-command; ",
    );
    lab.edit(PIPELINE, "start: ", "start: cat hush-config; ");
    let state = "../home/.local/state/mmbt";
    service.set("fail-start");
    lab.mmbt(&["build"]).exits(1).complains("hush-content");
    assert_eq!(mode(&lab, state), 0o700);
    let private = files_holding(&lab.path(state), "hush");
    assert_eq!(
        private
            .iter()
            .map(|path| path.metadata().unwrap().mode() & 0o777)
            .collect::<Vec<_>>(),
        [0o600; 3]
    );
    service.clear("fail-start");
    lab.build();
    for text in ["hush", "went wrong", "service/control"] {
        assert_eq!(
            files_holding(&lab.path("benchmarks"), text),
            Vec::<std::path::PathBuf>::new(),
            "{text}"
        );
    }
    assert!(!lab.path(state).join("lease").exists());
    verify(&lab);
}
