//! What runs where, and what the record says of it.

use super::*;
use crate::operating::cards::Cards;
use crate::tasks::harbor::fixtures::Port;

#[test]
fn each_replica_s_server_and_sandboxes_run_on_its_job_s_node() {
    on_slurm(|lab, slurm| {
        let prompt =
            "bash cp /proc/sys/kernel/domainname where\nbash head -c 3000000 /dev/urandom > large";
        lab.task(
            "own/hello",
            prompt,
            "{run: 'cat where; test $(wc -c < large) = 3000000'}",
        );
        cluster_pipeline(
            lab,
            2,
            ", partition: work, time: '10:00', args: [--comment=mine]",
            4,
        );
        let (meet, gate) = (
            model::meeting(3),
            std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0)),
        );
        let meet = std::sync::Arc::new(meet);
        let in_cell = meet.clone();
        lab.server.intercept(move |request| {
            if model::is_cell(request) && gate.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < 2
            {
                (0..2).for_each(|_| in_cell());
            }
            None
        });
        let build = start_build(lab, slurm);
        meet();
        assert_eq!(
            slurm.run("squeue -h -S N -o '%N %P %l %k'"),
            "n1 work 10:00 mine\nn2 work 10:00 mine"
        );
        let servers = NODES.map(|node| {
            slurm
                .processes(node)
                .iter()
                .filter(|it| it.1.contains("python3 -S") && !it.1.contains("sh -c"))
                .count()
        });
        assert_eq!(servers, [1, 1]);
        let sockets = ["tcp", "tcp6"]
            .map(|kind| std::fs::read_to_string(format!("/proc/thread-self/net/{kind}")));
        let sockets: String = sockets.into_iter().flatten().collect();
        let listeners: Vec<_> = sockets
            .lines()
            .filter(|line| line.contains(" 0A "))
            .collect();
        assert!(
            listeners.len() > 2 && listeners.iter().all(|line| line.contains(": 0100007F:")),
            "{listeners:#?}"
        );
        meet();
        build.finish().exits(0).complains("runs on n2");

        assert_eq!(
            [&lab.cohort()["raw"], &lab.cohort()["excluded_attempts"]],
            [4, 0]
        );
        let cells = attempts(lab, true);
        for (replicate, receipt) in (1..).zip(&cells) {
            let node = receipt["circumstances"]["job"]["node"].as_str().unwrap();
            assert_has(
                &lab.read(&format!("benchmarks/demo/grades/own/hello/{replicate}.log")),
                node,
            );
        }
        let jobs = list(&lab.scorecard()["deployments"]);
        for job in &jobs {
            let own = cells
                .iter()
                .filter(|cell| cell["circumstances"]["job"] == job["job"])
                .count();
            assert!(own > 0 && job["cells"] == own, "{job}");
        }
        assert_eq!((jobs.len(), receipts(lab, "warmup").len()), (2, 2));
        assert_has(
            &lab.read(&evidence(&jobs[0], "server-2.log")),
            "relay is listening",
        );
        slurm.wait_until_empty();
        assert_eq!(slurm.states(), ["COMPLETED", "COMPLETED"]);
        assert_eq!(std::fs::read_dir(slurm.path("tmp")).unwrap().count(), 0);
        verify(lab);
    });
}

#[test]
fn a_campaign_goes_from_a_workstation_to_a_cluster_and_back_without_a_rerun() {
    on_slurm(|lab, slurm| {
        lab.task("own/deck", "bash cp /base/answer.txt .", BLUE);
        lab.write(
            "rules/suites/own/deck/task.yaml",
            "builds_on: {task: hello, at: /base}\ngate: [{file: answer.txt}]",
        );
        lab.write("weights.gguf", "weights");
        llama_pipeline(lab, "{path: weights.gguf}", "");
        lab.mmbt(&["build", "demo:run/own/hello/2", "demo:run/own/deck/1"])
            .exits(0);
        let lock = lab.read("pipelines/demo.lock");
        lab.edit(
            PIPELINE,
            "engine: llama.cpp",
            "engine: llama.cpp, slurm: {}",
        );
        lab.edit(PIPELINE, "n: 2", "n: 3");
        let build = slurm.mmbt(lab, &["build", "--json"]).exits(0);
        assert_eq!(
            cells_with(&build, "run", "built"),
            ["deck/2", "deck/3", "hello/3"]
        );
        assert_eq!(
            (&lab.cohort()["raw"], lab.read("pipelines/demo.lock")),
            (&json!(6), lock)
        );
        assert_eq!(
            each(&list(&lab.scorecard()["deployments"]), "/cells"),
            json!([3, 3])
        );
        assert_has(
            &lab.read("benchmarks/demo/scorecard.md"),
            "job 1 on n1, with 3 results",
        );
        let refusal = slurm
            .mmbt(lab, &["reproduce", "demo", "--rerun"])
            .complains("serve.slurm runs srun --nodes=1");
        assert_eq!(
            (refusal.complains("--trust").status, slurm.states().len()),
            (Some(2), 1)
        );
        lab.edit(PIPELINE, ", slurm: {}", "");
        assert_eq!(measured(lab), NONE);
        verify(lab);
    });
}

#[test]
fn gpus_are_those_that_slurm_allots_and_are_sampled_for_cells_and_benchmarks() {
    on_slurm(|lab, slurm| {
        let rest = "warmup: [chat, restart]\nbench: {concurrency: [2], batch_prompt_tokens: 50, repeats: 1}";
        let serve = ", replicas: 2, slurm: {gpus: 1, args: [--nodelist=n1]}";
        lab.managed_pipeline(serve, &format!("{rest}\nsuites: {{own: {{n: 2}}}}"));
        let meet = model::meeting(2);
        lab.server.intercept(move |request| {
            model::is_cell(request).then(&meet);
            model::capable(request)
        });
        let mut build = Cards::beside(lab).command(lab, &["build"]);
        Ran::of(slurm.reach(&mut build).env("CUDA_VISIBLE_DEVICES", "0,1")).exits(0);
        assert_eq!(
            (lab.starts().len(), slurm.states().len()),
            (4, 2),
            "a restart keeps its job"
        );
        let cells = attempts(lab, true);
        let mut uuids = cells
            .iter()
            .map(|it| each(&list(&it["circumstances"]["gpus"]), "/uuid").to_string())
            .collect::<Vec<_>>();
        uuids.sort();
        assert_eq!(uuids, [r#"["GPU-0"]"#, r#"["GPU-1"]"#]);
        assert!(
            cells
                .iter()
                .all(|cell| cell["facts"]["energy"]["joules"].as_f64().unwrap() > 0.0)
        );
        assert_has(
            &lab.read(&evidence(&cells[0], "telemetry.csv")),
            ",200,450,",
        );
        let speed = &lab.scorecard()["speed"][0];
        let seconds = ["telemetry-1.csv", "telemetry-2.csv"].map(|file| {
            let samples = lab.read(&evidence(speed, file));
            samples
                .lines()
                .last()
                .unwrap()
                .split(',')
                .next()
                .unwrap()
                .parse::<f64>()
                .unwrap()
        });
        assert!(
            (speed["energy"]["joules"].as_f64().unwrap() - 200.0 * (seconds[0] + seconds[1])).abs()
                < 0.5,
            "{speed}"
        );
        verify(lab);
    });
}

#[test]
fn a_node_is_held_against_the_pins_too() {
    on_slurm(|lab, slurm| {
        lab.write("weights.gguf", "weights");
        llama_pipeline(lab, "{path: weights.gguf}", ", slurm: {}");
        slurm.run("scontrol update partition=work state=down");
        let build = start_build(lab, slurm);
        build.wait_for("is pending");
        lab.write("weights.gguf", "changed");
        slurm.run("scontrol update partition=work state=up");
        build
            .finish()
            .exits(1)
            .complains("on n1: the model differs from its pin");
        assert!(lab.starts().is_empty());
        slurm.wait_until_empty();
    });
}

#[test]
fn a_build_inside_a_job_submits_jobs_of_its_own() {
    on_slurm(|lab, slurm| {
        cluster_pipeline(lab, 1, "", 2);
        let mut srun = slurm.command(r#"srun --nodelist=n1 --gres=gpu:1 "$0" -C "$1" build"#);
        Ran::of(
            srun.arg(env!("CARGO_BIN_EXE_mmbt"))
                .arg(&lab.root)
                .env("HOME", lab.path("../home"))
                .env("SLURM_ACCOUNT", "lab")
                .env("SLURM_PARTITION", "urgent")
                .env("SLURM_TIMELIMIT", "7"),
        )
        .exits(0);
        assert_eq!(
            each(&attempts(lab, true), "/circumstances/job/node"),
            json!(["n2", "n2"])
        );
        let jobs = slurm.run("squeue -h -t all -S i -o '%a %P %l'");
        assert_eq!(jobs, "lab urgent 7:00\nlab urgent 7:00");
        assert_eq!(lab.starts()[0]["gpus"], Json::Null);
    });
}

#[test]
fn a_server_that_dies_is_started_again_within_its_job() {
    on_slurm(|lab, slurm| {
        cluster_pipeline(lab, 1, "", 2);
        let gate = Gate::before_replicate(lab, 2);
        let build = start_build(lab, slurm);
        gate.wait();
        let servers = slurm
            .processes("n1")
            .into_iter()
            .filter(|(_, line)| line.contains("relay.py") && !line.contains("__keep"));
        servers.for_each(|(pid, _)| _ = nix::sys::signal::kill(pid, Signal::SIGKILL));
        build.wait_for("is started again");
        gate.open();
        build.finish().exits(0);
        assert_eq!(
            (
                lab.starts().len(),
                slurm.states().len(),
                receipts(lab, "warmup").len()
            ),
            (2, 1, 2)
        );
        assert_has(
            &lab.read(&evidence(&attempts(lab, false)[0], "transcript.jsonl")),
            WRITE_BLUE,
        );
        assert_eq!(lab.cohort()["raw"], 2);
        verify(lab);
    });
}

#[test]
fn a_harbor_task_s_change_comes_back_from_its_node() {
    on_slurm(|_, slurm| {
        let Some(port) =
            Port::with(&[("paint", "bash echo blue >/srv/kept", "grep blue /srv/kept")])
        else {
            return;
        };
        cluster_pipeline(&port.lab, 1, "", 1);
        slurm.mmbt(&port.lab, &["build"]).exits(0);
        assert_eq!(ending(&port.lab, "paint"), "pass done");
        assert_eq!(
            each(&attempts(&port.lab, true), "/circumstances/job/node"),
            json!(["n1"])
        );
        verify(&port.lab);
    });
}

#[test]
fn a_data_set_is_asked_on_the_jobs_servers() {
    use crate::datasets::kit;
    on_slurm(|lab, slurm| {
        lab.write(kit::DEFINITION, kit::SUMS);
        lab.write(kit::TABLE, kit::passing_rows(30));
        lab.server.intercept(kit::as_told);
        cluster_pipeline(lab, 2, "", 1);
        slurm.mmbt(lab, &["build"]).exits(0);

        assert_eq!(lab.cohort()["raw"], 30);
        let card = lab.scorecard();
        let jobs = card["deployments"].as_array().unwrap().iter();
        let served: u64 = jobs.filter_map(|job| job["cells"].as_u64()).sum();
        assert_eq!(served, 30);
        lab.mmbt(&["verify", "--strict"]).exits(0);
    });
}
