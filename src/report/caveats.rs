//! What a reader must know before trusting a scorecard's numbers, in words.

use crate::base::text::count;
use crate::checks::Verdict;
use crate::plan::item_asked;
use crate::plan::pins::Pins;
use crate::results::scorecard::{Evidence, Preregistration, Provenance, Scorecard, Tested};
use crate::sandbox;
use crate::serve::ServerKind;
use crate::serve::facts::SERVER;
use crate::serve::launch::Engine;
use std::collections::BTreeSet;

/// A server may give its model a new name in each reply.
const MAX_NAMES: usize = 5;

pub fn of(card: &Scorecard) -> Vec<String> {
    if card.evidence == Evidence::Imported {
        let imported = "Imported: these figures are computed from another party's tables. mmbt \
            measured none of them, and has no transcripts.";
        return [imported.to_owned()]
            .into_iter()
            .chain(card.credit.clone())
            .chain(identical(card))
            .collect();
    }
    let mut caveats = vec![preregistration(&card.preregistration)];
    caveats.extend(of_measuring(card));
    if let Some(pins) = &card.pins {
        caveats.extend(of_pins(card, pins));
    }
    caveats
}

/// What happened while it was measured, as against how it was set up.
pub fn of_measuring(card: &Scorecard) -> Vec<String> {
    let mut caveats = Vec::from_iter(identical(card));
    caveats.extend(of_attempts(card));
    caveats.extend(super::rewards::unused_scores(card));
    caveats.extend(of_replies(card));
    caveats.extend(repeated_questions(card));
    caveats.extend(of_operation(card));
    caveats
}

/// Adds a caveat such as "3 cells got no verdict", unless `number` is 0.
fn add_counted(caveats: &mut Vec<String>, number: usize, noun: &str, rest: &str) {
    if number > 0 {
        caveats.push(format!("{}{rest}", count(number, noun)));
    }
}

/// The attempts at data sets of which some reply counts. What the scorecard lists of them as
/// excluded or superseded is only a part.
fn attempts_in_use(card: &Scorecard) -> BTreeSet<&str> {
    let items = card.cells.iter().filter(|cell| cell.item.is_some());
    items
        .filter_map(|cell| cell.provenance.attempt.as_deref())
        .collect()
}

fn replies(number: usize) -> String {
    format!("{number} {}", if number == 1 { "reply" } else { "replies" })
}

fn repeated_questions(card: &Scorecard) -> Option<String> {
    let mut seen = BTreeSet::new();
    let mut repeated = 0;
    for cell in card.cells.iter().filter(|cell| cell.replicate == 1) {
        if let Some(item) = &cell.item {
            repeated += usize::from(!seen.insert((&cell.suite, &item.question)));
        }
    }
    if repeated == 0 {
        return None;
    }
    Some(format!(
        "{} with the same question as another item, and so with the same reply. The intervals \
         count them as independent.",
        count(repeated, "item")
    ))
}

/// The single replies of data sets that do not count.
fn of_replies(card: &Scorecard) -> Vec<String> {
    let in_use = attempts_in_use(card);
    let mut cut = 0;
    let mut by_author = 0;
    let mut seen = 0;
    let mut killed = 0;
    for excluded in &card.excluded {
        if item_asked(&excluded.node).is_none() {
            killed += usize::from(in_use.contains(excluded.attempt.as_str()));
        } else if excluded.by == "author" {
            by_author += 1;
            seen += usize::from(excluded.grade_known);
        } else {
            cut += 1;
        }
    }

    let mut caveats = Vec::new();
    if cut > 0 {
        let cut = replies(cut);
        caveats.push(format!(
            "{cut} lost to the infrastructure, and asked again."
        ));
    }
    if by_author > 0 {
        let excluded = replies(by_author);
        caveats.push(format!(
            "{excluded} excluded by the author, {seen} with the grade known."
        ));
    }
    add_counted(
        &mut caveats,
        killed,
        "attempt",
        " at a data set killed midway. Only the replies in flight were lost.",
    );
    let superseded = card.superseded.iter();
    add_counted(
        &mut caveats,
        superseded
            .filter(|it| in_use.contains(it.attempt.as_str()))
            .count(),
        "attempt",
        " at a data set with some replies superseded by a change to the plan.",
    );
    caveats
}

fn of_attempts(card: &Scorecard) -> Vec<String> {
    let in_use = attempts_in_use(card);
    let whole: Vec<_> = card
        .excluded
        .iter()
        .filter(|it| item_asked(&it.node).is_none() && !in_use.contains(it.attempt.as_str()))
        .collect();
    let superseded = card.superseded.iter();
    let superseded = superseded.filter(|it| !in_use.contains(it.attempt.as_str()));

    let mut caveats = Vec::new();
    let mut add = |number, noun: &str, rest: &str| add_counted(&mut caveats, number, noun, rest);
    let cells = |test: fn(&Provenance) -> bool| {
        card.cells
            .iter()
            .filter(|cell| test(&cell.provenance))
            .count()
    };
    let excluded_by = |whom: &str| whole.iter().filter(|attempt| attempt.by == whom).count();
    let seen = whole.iter().filter(|attempt| attempt.grade_known).count();
    add(
        card.cells
            .iter()
            .filter(|cell| cell.corrected == Verdict::Unscored)
            .count(),
        "cell",
        " got no verdict, and counted as not passed.",
    );
    add(
        excluded_by("infrastructure"),
        "attempt",
        " cut by the infrastructure and excluded.",
    );
    add(
        excluded_by("author"),
        "attempt",
        &format!(" excluded by the author, {seen} with the grade known."),
    );
    add(
        superseded.count(),
        "earlier attempt",
        " superseded by a change to the plan.",
    );
    add(
        cells(|cell| cell.other_limits),
        "cell",
        " kept from a run under other limits, which would have ended the same way under these.",
    );
    add(
        cells(|cell| cell.adopted),
        "attempt",
        " adopted from the disk after a crash or a merge.",
    );
    add(
        cells(|cell| cell.history_dropped),
        "cell",
        " ended as context_full because the server silently dropped messages. Raise \
         its context (for Ollama, OLLAMA_CONTEXT_LENGTH).",
    );
    add(
        cells(|cell| cell.no_seed),
        "cell",
        " ran with no seed in force, because the server refuses or ignores one.",
    );
    add(
        cells(|cell| cell.setting_dropped),
        "cell",
        " ran under an earlier mmbt, without some of the sampling that is stated here, because the \
         server ignored it.",
    );
    add(
        cells(|cell| cell.tokens_estimated),
        "cell",
        " had no token count from the server, so chunks were counted instead.",
    );
    add(
        cells(|cell| cell.tested == Some(Tested::Live)),
        "cell",
        " left more than files behind, such as a running service, and got a verdict \
         in the live container. `reproduce` cannot repeat that.",
    );
    add(
        cells(|cell| cell.tested == Some(Tested::Files)),
        "cell",
        " left more than files behind, such as a running service, and these tests \
         saw the files alone. A pass there says nothing of the rest.",
    );
    let names: BTreeSet<_> = card
        .cells
        .iter()
        .filter_map(|cell| cell.provenance.answered_as.as_deref())
        .collect();
    if !names.is_empty() {
        caveats.push(format!(
            "Replies named their model {}, which is not the name that was asked for. \
             Check that it is the same model.",
            Vec::from_iter(names.into_iter().take(MAX_NAMES)).join(" and ")
        ));
    }
    caveats
}

/// A server of no known kind may pass over whatever is not in OpenAI's API.
fn unchecked_sampling(card: &Scorecard, pins: &Pins) -> Option<String> {
    let is_known =
        pins.server_kind() != ServerKind::Other || pins.runtime.told.contains_key(SERVER);
    if is_known || pins.runtime.engine != Engine::Endpoint {
        return None;
    }
    let fields = card.setup.as_ref()?.sampling.fields(0);
    let unusual = ["top_k", "min_p", "chat_template_kwargs"];
    let unchecked = Vec::from_iter(
        unusual
            .into_iter()
            .filter(|name| fields.contains_key(*name)),
    );
    if unchecked.is_empty() {
        return None;
    }
    Some(format!(
        "The server is of no kind that mmbt knows. It accepted {}, and may have ignored that.",
        unchecked.join(" and ")
    ))
}

fn of_pins(card: &Scorecard, pins: &Pins) -> Vec<String> {
    let mut caveats = Vec::new();
    match pins.runtime.engine {
        Engine::Endpoint => caveats.push(
            "The endpoint is pinned only as far as it tells; mmbt did not see which \
             weights it loaded."
                .to_owned(),
        ),
        Engine::Command if pins.model.files.is_empty() => {
            caveats.push("The model is pinned by its name alone.".to_owned())
        }
        _ => {}
    }
    caveats.extend(unchecked_sampling(card, pins));
    if pins.sandbox.spec.kind == sandbox::Kind::None && card.uses_sandbox() {
        let consequence = if card.has_only_datasets() {
            "the programs that scored the replies ran unconfined"
        } else {
            "the model could have read the graders' keys"
        };
        caveats.push(format!("There was no sandbox, so {consequence}."));
    }
    caveats
}

fn identical(card: &Scorecard) -> Option<String> {
    let cells = card
        .cells
        .iter()
        .filter(|cell| cell.same_as.is_some())
        .count();
    let (how, advice) = match card.evidence {
        Evidence::Measured => (
            "identical to an earlier replicate, reply for reply, and so",
            " Raise the temperature, or check that the server heeds the seed.",
        ),
        Evidence::Imported => (
            "with the very token count of an earlier replicate, and so probably",
            "",
        ),
    };
    if cells == 0 {
        return None;
    }
    Some(format!(
        "{} {how} not independent: Wilson intervals are too narrow, and pass@k is of \
         fewer real tries.{advice}",
        count(cells, "cell")
    ))
}

pub fn preregistration(record: &Preregistration) -> String {
    let informed = record
        .amendments
        .iter()
        .filter(|amendment| amendment.results_existed)
        .count();
    let amended = match record.amendments.len() {
        0 => String::new(),
        all => format!(
            " It has {}, {informed} made after results existed.",
            count(all, "amendment")
        ),
    };
    match (record.frozen, record.before_first_attempt) {
        (false, _) => "The plan was not frozen.".to_owned(),
        (true, true) => format!("The plan was frozen before the first attempt.{amended}"),
        (true, false) => format!("The plan was frozen only after attempts had begun.{amended}"),
    }
}

fn of_operation(card: &Scorecard) -> Vec<String> {
    let operation = &card.operation;
    let mut caveats = Vec::new();
    let mut add = |number, noun: &str, rest: &str| add_counted(&mut caveats, number, noun, rest);

    let restores = |ok| {
        operation
            .restores
            .iter()
            .filter(|restore| restore.ok == ok && (restore.stopped_production || ok != Some(true)))
            .count()
    };
    add(
        restores(Some(false)),
        "restore",
        " FAILED: the machine was not put back as it was.",
    );
    add(
        restores(None),
        "restore",
        " unconfirmed: the ledger does not know whether the machine was put back.",
    );
    add(
        restores(Some(true)),
        "restore",
        " of production, with every check passing.",
    );
    add(
        operation.pending_speed.len(),
        "measurement",
        " of speed still pending.",
    );

    let speeds = operation.speed.iter();
    add(
        speeds.filter(|row| row.figures.short_replies > 0).count(),
        "measurement",
        " of speed had replies that ended early, because the server cannot be made to \
         generate a fixed length. The figures that depend on the length are left out.",
    );
    let alone = operation
        .speed
        .iter()
        .filter(|row| row.load.concurrency == 1);
    add(
        alone
            .filter(|row| row.figures.prefill_tokens_per_s.is_none())
            .count(),
        "measurement",
        " of speed without a prefill rate: the server may have cached much of so short a prompt.",
    );

    let metered = || {
        card.cells
            .iter()
            .filter_map(|cell| cell.energy.as_ref())
            .chain(operation.speed.iter().filter_map(|row| row.energy.as_ref()))
    };
    add(
        metered()
            .filter(|energy| energy.foreign_process == Some(true))
            .count(),
        "measurement",
        " shared a GPU with another process, so times and energy are suspect.",
    );
    add(
        metered().filter(|energy| energy.joules.is_none()).count(),
        "measurement",
        " without an energy figure: power was known for under 80% of the time, or \
         the server was not seen on a GPU.",
    );
    if metered().any(|energy| energy.joules.is_some()) {
        caveats.push(
            "Energy is the GPUs' alone. At each moment a GPU's power is split equally \
             among the cells then running on it."
                .to_owned(),
        );
    }

    if let Some(selection) = &operation.topology
        && let Some(winner) = &selection.winner
        && selection.winner != selection.best
    {
        caveats.push(format!(
            "The topology stays {winner}, on which the first task ran; by today's table \
             the best is {}.",
            selection.best.as_deref().unwrap_or("none")
        ));
    }
    caveats
}
