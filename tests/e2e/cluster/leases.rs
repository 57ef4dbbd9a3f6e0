//! No job outlives its build, and a job that waits holds nothing up.

use super::*;

/// One job runs a cell, and the other is pending.
fn build_with_one_pending(lab: &Lab, slurm: &Slurm) -> (Background, Gate) {
    cluster_pipeline(lab, 2, ", args: [--nodelist=n1]", 3);
    let gate = Gate::before(lab, model::is_cell);
    let build = start_build(lab, slurm);
    gate.wait();
    build.wait_for("is pending: Resources");
    (build, gate)
}

#[test]
fn running_and_pending_jobs_are_cancelled_however_the_build_ends() {
    for signal in [Signal::SIGKILL, Signal::SIGINT] {
        on_slurm(|lab, slurm| {
            let (build, gate) = build_with_one_pending(lab, slurm);
            assert_ne!(build.signal(signal).status, Some(0));
            slurm.wait_until_empty();
            wait_until_no_server_runs(slurm);
            assert_eq!(lab.starts().len(), 1);
            gate.open();
            slurm.mmbt(lab, &["build"]).exits(0);
            assert_eq!(
                [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
                [3, 1]
            );
            verify(lab);
        });
    }
}

#[test]
fn a_job_ends_itself_when_the_submitting_machine_falls_silent() {
    on_slurm(|lab, slurm| {
        cluster_pipeline(lab, 1, ", lost_after_s: 5, args: [--comment=frozen]", 1);
        let gate = Gate::before(lab, model::is_cell);
        let build = start_build(lab, slurm);
        gate.wait();
        let frozen = build.tree();
        for pid in frozen.iter() {
            _ = nix::sys::signal::kill(*pid, Signal::SIGSTOP);
        }
        wait_until("the job is cancelled", || {
            slurm.run("squeue -h -t running").is_empty()
        });
        wait_until_no_server_runs(slurm);
        for pid in frozen.iter() {
            _ = nix::sys::signal::kill(*pid, Signal::SIGKILL);
        }
    });
}

#[test]
fn status_says_why_a_job_is_pending_and_the_campaign_ends_without_it() {
    on_slurm(|lab, slurm| {
        let (build, gate) = build_with_one_pending(lab, slurm);
        wait_until("status has it", || {
            lab.mmbt(&["status"])
                .stdout
                .contains("is pending: Resources")
        });
        gate.open();
        build.finish().exits(0);
        assert_eq!(lab.cohort()["raw"], 3);
        slurm.wait_until_empty();
        assert_eq!(lab.starts().len(), 1);
    });
}

#[test]
fn stop_does_not_wait_for_a_job_that_is_pending() {
    on_slurm(|lab, slurm| {
        cluster_pipeline(lab, 1, "", 2);
        let gate = Gate::before_replicate(lab, 2);
        let build = start_build(lab, slurm);
        gate.wait();
        slurm.run("scontrol update partition=work state=down; scancel 1");
        build.wait_for("job 2 is pending: PartitionDown");
        lab.mmbt(&["stop", "--wait"]).exits(0);
        assert_eq!(
            cells_with(
                &build.finish().exits(0).complains("left for later"),
                "run",
                "built"
            ),
            ["hello/1"]
        );
        slurm.wait_until_empty();
        verify(lab);
    });
}
