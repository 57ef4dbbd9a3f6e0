//! Jobs that are taken away. None of that may cost a result, or count against the model.

use super::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// Four cells on two nodes, of which `n2` is lost while each has one in flight. Returns why that was excluded.
fn lose_a_node(lab: &Lab, slurm: &Slurm, keys: &str, lose: impl FnOnce()) -> String {
    cluster_pipeline(lab, 2, keys, 4);
    let (held, is_open) = (
        Arc::new(AtomicUsize::new(0)),
        Arc::new(AtomicBool::new(false)),
    );
    let seen = (held.clone(), is_open.clone());
    lab.server.intercept(move |request| {
        if model::is_cell(request) {
            seen.0.fetch_add(1, SeqCst);
            wait_until("the node is lost", || seen.1.load(SeqCst));
        }
        None
    });
    let build = start_build(lab, slurm);
    wait_until("each node has a cell", || held.load(SeqCst) == 2);
    lose();
    is_open.store(true, SeqCst);
    build.finish().exits(0);
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [4, 1]
    );
    assert_eq!(
        each(&attempts(lab, true), "/circumstances/job/node"),
        json!(["n1", "n1", "n1", "n1"])
    );
    assert_eq!(slurm.run("squeue -h -t pending,running"), "");
    verify(lab);
    attempts(lab, false)[0]["excluded"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn the_cells_of_a_node_that_dies_run_again_on_the_other() {
    on_slurm(|lab, slurm| {
        let why = lose_a_node(lab, slurm, "", || {
            slurm.signal_all("n2", Signal::SIGSTOP);
            slurm.signal_all("n2", Signal::SIGKILL);
            slurm.run("scontrol update node=n2 state=down reason=dead");
        });
        assert_has(&why, "on n2 ended");
    });
}

#[test]
fn a_node_that_falls_silent_is_given_up_though_slurm_has_not_noticed() {
    on_slurm(|lab, slurm| {
        let why = lose_a_node(lab, slurm, ", lost_after_s: 10", || {
            slurm.signal_all("n2", Signal::SIGSTOP)
        });
        assert_has(&why, "on n2 was silent for 10 s");
    });
}

/// The one job is disturbed while the model's command runs. Another job finishes the cell.
fn disturb_a_command(lab: &Lab, slurm: &Slurm, disturb: impl FnOnce()) -> String {
    let sleep = unique_sleep();
    lab.task("own/hello", &format!("bash {sleep}\n{WRITE_BLUE}"), BLUE);
    cluster_pipeline(lab, 1, ", args: [--nodelist=n1]", 1);
    let build = start_build(lab, slurm);
    wait_until("the command runs", || is_running(&sleep));
    lab.server.intercept(|request| {
        let skipped =
            || crate::support::server::Response::call(request, "bash", json!({"command": "true"}));
        (model::is_cell(request) && request.turn() == 0).then(skipped)
    });
    disturb();
    build.finish().exits(0);
    assert_eq!(
        [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
        [1, 1]
    );
    assert_eq!(
        each(&list(&lab.scorecard()["deployments"])[1..], "/cells"),
        json!([1])
    );
    slurm.wait_until_empty();
    wait_until_no_server_runs(slurm);
    verify(lab);
    attempts(lab, false)[0]["excluded"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_preempted_job_is_submitted_again() {
    on_slurm(|lab, slurm| {
        let why = disturb_a_command(lab, slurm, || {
            drop(slurm.run("srun -p urgent -w n1 -c 2 true"))
        });
        assert_has(&why, "job 1 on n1 ended");
        assert_eq!(slurm.states(), ["PREEMPTED", "COMPLETED"]);
    });
}

#[test]
fn a_job_whose_time_is_up_is_submitted_again() {
    on_slurm(|lab, slurm| {
        let end = || {
            drop(
                slurm.run("scontrol update job=1 timelimit=1; scontrol update job=1 endtime=now+1"),
            )
        };
        assert_has(&disturb_a_command(lab, slurm, end), "job 1 on n1 ended");
        assert_eq!(slurm.states(), ["TIMEOUT", "COMPLETED"]);
    });
}

#[test]
fn a_cell_whose_job_was_suspended_is_no_result() {
    on_slurm(|lab, slurm| {
        disturb_a_command(lab, slurm, || {
            drop(slurm.run("scontrol suspend 1; scontrol resume 1"))
        });
    });
}

#[test]
fn a_trial_whose_job_is_taken_away_does_not_reject_its_candidate() {
    on_slurm(|lab, slurm| {
        cluster_pipeline(lab, 1, "", 1);
        append(
            lab,
            PIPELINE,
            "topology: {rule: {concurrency: 1, prompt_tokens: 50, repeats: 1}, candidates: {a: {}}}",
        );
        let (cancel, once) = (
            parking_lot::Mutex::new(slurm.command("scancel 1")),
            std::sync::Once::new(),
        );
        let reached = Arc::new(AtomicBool::new(false));
        let has_failed = reached.clone();
        lab.server.intercept(move |request| {
            if model::is_bench(request) {
                once.call_once(|| {
                    Ran::of(&mut cancel.lock()).exits(0);
                    wait_until("the build has failed", || has_failed.load(SeqCst));
                });
            }
            model::capable(request)
        });
        slurm
            .mmbt(lab, &["build"])
            .exits(1)
            .complains("build again to try this candidate");
        reached.store(true, SeqCst);
        slurm.mmbt(lab, &["build"]).exits(0);
        assert_eq!(lab.scorecard()["topology"]["winner"], "a");
        verify(lab);
    });
}
