//! `serve.slurm` as it is typed, and requests that Slurm refuses.

use super::*;

#[test]
fn a_plan_shows_what_each_job_asks_for() {
    let lab = Lab::new();
    cluster_pipeline(
        &lab,
        3,
        ", partition: gpu, gpus: 'a100:2', time: 4:00:00, args: [--mem=64G]",
        1,
    );
    let servers = list(&lab.mmbt(&["plan", "--json"]).exits(0).json()["servers"]);
    let flags = "--partition=gpu --gres=gpu:a100:2 --cpus-per-task=2 --time=4:00:00 --mem=64G";
    assert_eq!(servers.len(), 3);
    assert_has(servers[2]["command"].as_str().unwrap(), flags);
}

#[test]
fn what_cannot_work_is_refused_before_any_job() {
    let lab = Lab::new();
    for (serve, complaint) in [
        ("slurm: {partiton: gpu}", "partition"),
        ("slurm: {time: 4h}", "not a time as Slurm writes it"),
        ("slurm: {gpus: 0}", "no count of GPUs"),
        ("slurm: {gpus: 'gpu:2'}", "no count of GPUs"),
        ("slurm: {cpus: 0}", "under the limit"),
        ("slurm: {lost_after_s: 1}", "use 5 or more"),
        ("slurm: {args: [--nodes=2]}", "raise `serve.replicas`"),
        (
            "slurm: {args: [-ogpu.log]}",
            "-o is not for a pipeline to set",
        ),
        ("slurm: {args: [--mem, 64G]}", "`64G` is not one flag"),
        ("slurm: {args: ['--mem 64G']}", "as in --mem=64G"),
        (
            "slurm: {}, replicas: [{gpus: [0]}]",
            "Slurm chooses the GPUs",
        ),
        ("slurm: {}, power_limit_w: 300", "could not be put back"),
        ("replicas: 0", "under the limit"),
        ("replicas: 257", "over the limit of 256"),
        ("replicas: many", "a number from 1 to 256"),
        ("replicas: [{gpu: [0]}]", "gpus"),
    ] {
        lab.managed_pipeline(&format!(", {serve}"), "suites: {own: {n: 1}}");
        lab.mmbt(&["plan"])
            .exits(2)
            .complains("pipelines/demo.yaml:2")
            .complains(complaint);
    }
    lab.pipeline("suites: {own: {n: 1}}");
    serve_with(&lab, "slurm: {}");
    lab.mmbt(&["plan"])
        .exits(2)
        .complains("mmbt does not start an endpoint");
}

#[test]
fn a_machine_without_slurm_says_so() {
    let lab = Lab::new();
    cluster_pipeline(&lab, 1, "", 1);
    Ran::of(lab.command(&["build"]).env("PATH", &lab.root))
        .exits(1)
        .complains("needs srun, which is not on PATH");
}

#[test]
fn slurm_s_refusal_is_passed_on_in_its_own_words() {
    on_slurm(|lab, slurm| {
        cluster_pipeline(lab, 2, ", partition: absent", 1);
        slurm
            .mmbt(lab, &["build"])
            .exits(1)
            .complains("Invalid partition name")
            .complains("check `serve.slurm`");
        assert_eq!(slurm.states(), NONE);
    });
}

#[test]
fn a_job_that_slurm_would_refuse_does_not_stop_production() {
    on_slurm(|lab, slurm| {
        let service = crate::operating::service::Service::beside(lab);
        cluster_pipeline(lab, 1, ", partition: absent", 1);
        append(lab, PIPELINE, &service.yaml(""));
        slurm
            .mmbt(lab, &["build"])
            .exits(1)
            .complains("Slurm would refuse the job")
            .complains("Invalid partition");
        service.assert_untouched();

        lab.edit(PIPELINE, "absent", "work");
        slurm.mmbt(lab, &["build"]).exits(0);
        assert_eq!(service.take_events()[..2], ["stop", "start"]);
    });
}

#[test]
fn a_job_gets_no_exported_setting_and_its_flags_are_not_published() {
    on_slurm(|lab, slurm| {
        cluster_pipeline(lab, 1, ", args: [--comment=for-carol]", 1);
        lab.edit(
            PIPELINE,
            "python3 -S",
            "echo at 10.0.0.9 in $PLACE; env > seen; python3 -S",
        );
        let mut build = lab.command(&["build"]);
        Ran::of(
            slurm
                .reach(&mut build)
                .env("VLLM_BATCH_INVARIANT", "1")
                .env("PLACE", "blue"),
        )
        .exits(0);

        let seen = lab.read("seen");
        assert!(
            !seen.contains("VLLM_BATCH_INVARIANT") && seen.contains("PLACE=blue"),
            "{seen}"
        );
        assert_has(
            &lab.read(&evidence(
                &lab.scorecard()["deployments"][0],
                "server-1.log",
            )),
            "at [address] in blue",
        );
        assert!(files_holding(&lab.path("benchmarks"), "carol").is_empty());
    });
}

#[test]
fn a_server_that_cannot_start_is_not_submitted_again() {
    on_slurm(|lab, slurm| {
        cluster_pipeline(lab, 1, "", 1);
        lab.edit(PIPELINE, "python3 -S", "echo out of memory; exit 3; ");
        slurm
            .mmbt(lab, &["build"])
            .exits(1)
            .complains("ended before it was ready")
            .complains("out of memory");
        slurm.wait_until_empty();
        assert_eq!(slurm.states().len(), 1);
    });
}

#[test]
fn a_job_over_the_cluster_s_limits_is_warned_of_and_stays_cancelled() {
    on_slurm(|lab, slurm| {
        cluster_pipeline(lab, 1, ", time: 60", 1);
        slurm.run("scontrol update partition=work maxtime=10");
        let build = start_build(lab, slurm);
        build.wait_for("PartitionTimeLimit; it cannot start under the cluster's limits");
        slurm.run("scancel 1");
        build
            .finish()
            .exits(1)
            .complains("the job was cancelled while it was pending");
        assert_eq!(slurm.states(), ["CANCELLED"]);
    });
}

#[test]
fn arms_that_ask_for_other_gpus_differ_even_where_none_can_be_seen() {
    on_slurm(|lab, slurm| {
        cluster_pipeline(lab, 1, "", 1);
        append(lab, PIPELINE, "matrix: {serve.slurm.gpus: [1, 2]}");
        slurm.mmbt(lab, &["build"]).exits(0);
        let comparison = lab.read("benchmarks/demo/comparison.md");
        for gpus in ["gpu:1 for each job", "gpu:2 for each job"].iter() {
            assert_has(&comparison, gpus);
        }
    });
}
