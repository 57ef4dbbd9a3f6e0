//! After any sequence of edits, an incremental build equals a clean one and reruns only stale cells.
//!
//! `MMBT_TEST_SEEDS=100` tries more sequences.

use super::kit::*;
use crate::support::Lab;
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;

const TASKS: [&str; 3] = ["a", "b", "c"];
const COLOURS: [&str; 2] = ["blue", "red"];
const STEPS: usize = 14;

/// Each setting has few values, so that edits often lead back to an earlier state.
#[derive(Clone, Debug)]
struct Task {
    is_present: bool,
    /// Turns that the model spends before it copies its input to the answer.
    detours: u32,
    input: &'static str,
    is_executable: bool,
    sought: &'static str,
}

#[derive(Clone, Debug)]
struct Project {
    tasks: [Task; 3],
    n: u32,
    seed: u32,
    turns: u32,
    slots: u32,
    title: u32,
}

/// All that the model feels in one attempt.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Felt {
    cell: String,
    task: (u32, &'static str, bool),
    seed: u32,
    limit_hit: Option<u32>,
}

impl Project {
    fn new() -> Self {
        let task = Task {
            is_present: true,
            detours: 0,
            input: "blue",
            is_executable: false,
            sought: "blue",
        };
        let tasks = [0, 1, 2].map(|detours| Task {
            detours,
            ..task.clone()
        });
        Self {
            tasks,
            n: 1,
            seed: 0,
            turns: 3,
            slots: 1,
            title: 0,
        }
    }

    fn edit(&mut self, random: &mut fastrand::Rng) {
        let number = random.usize(..TASKS.len());
        let task = &mut self.tasks[number];
        match random.u32(..11) {
            0 => task.detours = random.u32(..3),
            1 => task.input = COLOURS[random.usize(..2)],
            2 => task.is_executable ^= true,
            3 | 4 => task.sought = COLOURS[random.usize(..2)],
            5 => task.is_present = number == 0 || !task.is_present,
            6 => self.n = random.u32(1..=3),
            7 => self.seed = random.u32(..2),
            8 | 9 => self.turns = random.u32(1..=4),
            _ => (self.slots, self.title) = (random.u32(1..=3), self.title + 1),
        }
    }

    fn write(&self, lab: &Lab) {
        let _ = std::fs::remove_dir_all(lab.path("rules"));
        for (name, task) in self.present() {
            let prompt =
                "read colour\n".repeat(task.detours as usize) + "bash cp colour answer.txt";
            lab.task(
                &format!("own/{name}"),
                &prompt,
                &format!("{{file: answer.txt, contains: {}}}", task.sought),
            );
            let input = format!("rules/suites/own/{name}/input/colour");
            lab.write(&input, task.input);
            set_mode(
                &lab.path(&input),
                if task.is_executable { 0o755 } else { 0o644 },
            );
        }
        let Self {
            n,
            seed,
            turns,
            slots,
            title,
            ..
        } = self;
        let settings =
            format!("title: Take {title}\nsampling: {{seed: {seed}}}\nlimits: {{turns: {turns}}}");
        lab.pipeline(&format!("{settings}\nsuites: {{own: {{n: {n}}}}}"));
        serve_with(lab, &format!("slots: {slots}"));
    }

    fn present(&self) -> impl Iterator<Item = (&'static str, &Task)> {
        TASKS
            .into_iter()
            .zip(&self.tasks)
            .filter(|(_, task)| task.is_present)
    }

    /// Each cell, as the model would feel it and as the scorecard should give it.
    fn cells(&self) -> Vec<(Felt, Json)> {
        let cell = |name: &str, task: &Task, replicate: u32| {
            let limit_hit = (self.turns < task.detours + 2).then_some(self.turns);
            let verdict = if self.turns > task.detours && task.input == task.sought {
                "pass"
            } else {
                "fail"
            };
            let finish = if limit_hit.is_some() {
                "turn_limit"
            } else {
                "done"
            };
            let (cell, task) = (
                format!("{name}/{replicate}"),
                (task.detours, task.input, task.is_executable),
            );
            (
                Felt {
                    cell,
                    task,
                    seed: self.seed,
                    limit_hit,
                },
                json!([name, replicate, verdict, finish]),
            )
        };
        self.present()
            .flat_map(|(name, task)| (1..=self.n).map(move |replicate| cell(name, task, replicate)))
            .collect()
    }
}

fn verdicts(card: &Json) -> Vec<Json> {
    let cells = card["cells"].as_array().unwrap().iter();
    cells
        .map(|cell| json!([cell["task"], cell["replicate"], cell["raw"], cell["finish"]]))
        .collect()
}

/// Without the figures that are times, which no two measurements share.
fn untimed(value: &Json) -> Json {
    match value {
        Json::Object(map) => map
            .iter()
            .filter(|(name, _)| !name.ends_with("_s"))
            .map(|(name, it)| (name.clone(), untimed(it)))
            .collect(),
        Json::Array(items) => items.iter().map(untimed).collect(),
        other => other.clone(),
    }
}

fn try_sequence(seed: u64) {
    let (mut random, mut project, lab) =
        (fastrand::Rng::with_seed(seed), Project::new(), Lab::empty());
    let mut attempts = BTreeSet::new();
    for step in 0..STEPS {
        (0..random.u32(1..=3)).for_each(|_| project.edit(&mut random));
        project.write(&lab);
        match random.u32(..6) {
            0 => drop(std::fs::remove_dir_all(lab.path("cache"))),
            1 => drop(lab.mmbt(&["gc"]).exits(0)),
            _ => {}
        }
        let place = format!("seed {seed}, step {step}: {project:?}");
        let (felt, expected): (Vec<_>, Vec<_>) = project.cells().into_iter().unzip();
        let stale: Vec<_> = felt
            .into_iter()
            .filter(|it| attempts.insert(it.clone()))
            .map(|it| it.cell)
            .collect();
        assert_eq!(
            cells_with(&lab.mmbt(&["plan", "--json"]).exits(0), "run", "stale"),
            stale,
            "{place}"
        );
        assert_eq!(measured(&lab), stale, "{place}");
        assert_eq!(verdicts(&lab.scorecard()), expected, "{place}");

        let clean = Lab::empty();
        project.write(&clean);
        clean.build();
        assert_eq!(verdicts(&clean.scorecard()), expected, "{place}");
        assert_eq!(
            untimed(&lab.scorecard()["suites"]),
            untimed(&clean.scorecard()["suites"]),
            "{place}"
        );
    }
    let started = lab
        .server
        .task_requests()
        .iter()
        .filter(|request| request.turn() == 0)
        .count();
    assert_eq!(started, attempts.len(), "seed {seed}");
    assert_eq!(lab.build().with_status("built"), NONE, "seed {seed}");
    lab.mmbt(&["verify"]).exits(0);
}

#[test]
fn after_any_edits_an_incremental_build_equals_a_clean_one_and_reruns_only_stale_cells() {
    let seeds = std::env::var("MMBT_TEST_SEEDS").map_or(3, |count| count.parse().unwrap());
    (0..seeds).for_each(try_sequence);
}
