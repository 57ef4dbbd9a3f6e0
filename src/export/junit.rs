//! JUnit XML: a model's miss is a failure, a grader without a verdict an error, and a pending cell
//! skipped.

use super::items::{self, Item, ItemReader};
use super::source::{Campaign, evidence_name};
use crate::base::text::{count, one_line, printable, shorten};
use crate::base::{Result, console};
use crate::checks::Verdict;
use crate::plan::Cell;
use crate::plan::compare::ScoreKind;
use crate::report::caveats;
use crate::results::scorecard::CellScore;
use crate::workloads::cells::grade::{Grading, read_grade};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

/// Of one case's reasons. Parsers refuse text of some megabytes.
const MAX_REASON_CHARS: usize = 20_000;
const MAX_ANSWER_CHARS: usize = 500;

struct Case<'a> {
    suite: &'a str,
    task: Cow<'a, str>,
    replicate: u32,
    result: Option<&'a CellScore>,
    reasons: Vec<String>,
}

/// XML 1.0 forbids control characters and U+FFFE and U+FFFF, even as references.
fn text(text: &str) -> String {
    let text = text.replace(['\u{2028}', '\u{2029}'], "\n");
    quick_xml::escape::escape(printable(&text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
        .into_owned()
}

fn attribute(value: &str) -> String {
    text(&one_line(value))
}

fn properties<'a>(
    indent: &str,
    properties: impl IntoIterator<Item = (&'a str, Option<String>)>,
) -> String {
    let mut xml = format!("{indent}<properties>\n");
    for (name, value) in properties {
        let Some(value) = value else { continue };
        let value = attribute(&value);
        let _ = writeln!(
            xml,
            "{indent}  <property name=\"{name}\" value=\"{value}\"/>"
        );
    }
    xml + indent + "</properties>\n"
}

fn time(seconds: Option<f64>) -> String {
    seconds
        .map(|seconds| format!(" time=\"{seconds:.3}\""))
        .unwrap_or_default()
}

fn totals(cases: &[Case], kind: ScoreKind) -> String {
    let with = |verdict| {
        cases
            .iter()
            .filter(|case| case.result.map(|cell| kind.verdict(cell)) == verdict)
            .count()
    };
    let mut results = cases.iter().filter_map(|case| case.result);
    format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\"{}",
        cases.len(),
        with(Some(Verdict::Fail)),
        with(Some(Verdict::Unscored)),
        with(None),
        time(results.try_fold(0.0, |sum, cell| Some(sum + cell.wall_s?)))
    )
}

/// The scorecard's own reason is the corrected verdict's, and would misexplain a raw one.
fn reasons(campaign: &Campaign, cell: &Cell, kind: ScoreKind) -> Result<Vec<String>> {
    let gradings = Grading::all_of(cell, &campaign.plan, &BTreeMap::new());
    let Some(deciding) = kind.pick(gradings.first(), gradings.last()) else {
        return Ok(Vec::new());
    };
    let folder = &campaign.sealed.folder;
    Ok(read_grade(folder, folder.sealed_outputs(), deciding)?
        .judgement
        .reasons()
        .cloned()
        .collect())
}

fn reasons_of_item(item: &Item) -> Vec<String> {
    let mut facts = Vec::new();
    if let Some(extracted) = &item.grade.extracted {
        facts.push(format!("extracted: {extracted}"));
    }
    if let Some(answer) = item.answer_text() {
        facts.push(format!("answer: {}", shorten(&answer, MAX_ANSWER_CHARS)));
    }

    let mut reasons = Vec::from_iter(item.grade.reason.clone());
    // As one reason, since a plainly wrong reply has no other, and the first is the message.
    if !facts.is_empty() {
        reasons.push(facts.join("\n"));
    }
    reasons
}

fn add_item_cases<'a>(
    campaign: &'a Campaign,
    kind: ScoreKind,
    cases: &mut Vec<Case<'a>>,
) -> Result<()> {
    let mut reader = ItemReader::new(campaign, kind)?;
    let mut results = HashMap::new();
    for (_, cell) in items::by_batch(campaign) {
        let mut reasons = Vec::new();
        if kind.verdict(cell) != Verdict::Pass {
            reasons = reasons_of_item(&reader.read(cell)?);
        }
        results.insert(cell.id(), (cell, reasons));
    }

    for (suite, dataset) in &campaign.plan.design.datasets {
        for id in items::sorted_ids(campaign, dataset.questions)? {
            for replicate in 1..=dataset.n() {
                let found = results.remove(&format!("{suite}/{id}/{replicate}"));
                let (result, reasons) = found.unzip();
                cases.push(Case {
                    suite,
                    task: id.to_string().into(),
                    replicate,
                    result,
                    reasons: reasons.unwrap_or_default(),
                });
            }
        }
    }
    Ok(())
}

fn cases<'a>(
    campaign: &'a Campaign,
    planned: &'a [Cell],
    kind: ScoreKind,
) -> Result<Vec<Case<'a>>> {
    let cells = &campaign.card.cells;
    if campaign.is_imported() {
        let cases = cells.iter().map(|cell| Case {
            suite: &cell.suite,
            task: cell.task.as_str().into(),
            replicate: cell.replicate,
            result: Some(cell),
            reasons: Vec::new(),
        });
        return Ok(cases.collect());
    }

    let of_tasks = cells.iter().filter(|cell| cell.item.is_none());
    let results: HashMap<_, _> = of_tasks.map(|cell| (cell.id(), cell)).collect();
    let mut cases = Vec::new();
    for cell in planned {
        let result = results.get(&cell.to_string()).copied();
        let is_miss = result.is_some_and(|result| kind.verdict(result) != Verdict::Pass);
        let reasons = if is_miss {
            reasons(campaign, cell, kind)?
        } else {
            Vec::new()
        };
        cases.push(Case {
            suite: &cell.suite,
            task: Cow::Borrowed(&cell.task_name),
            replicate: cell.replicate,
            result,
            reasons,
        });
    }
    add_item_cases(campaign, kind, &mut cases)?;
    Ok(cases)
}

fn outcome(cell: &CellScore, reasons: &[String], kind: ScoreKind) -> String {
    let structural = if cell.structural {
        Some("true".to_owned())
    } else {
        None
    };
    let facts = [
        ("raw", Some(cell.raw.name().to_owned())),
        ("corrected", Some(cell.corrected.name().to_owned())),
        ("structural", structural),
        ("finish", cell.finish.clone()),
        ("attempt", cell.provenance.attempt.clone()),
        (
            "group",
            cell.item.as_ref().and_then(|item| item.group.clone()),
        ),
    ];
    let mut xml = properties("      ", facts);
    let verdict = kind.verdict(cell);
    if verdict != Verdict::Pass {
        let element = if verdict == Verdict::Fail {
            "failure"
        } else {
            "error"
        };
        let plain = format!("the {} verdict is {}", kind.name(), verdict.name());
        let _ = writeln!(
            xml,
            "      <{element} type=\"{}\" message=\"{}\">{}</{element}>",
            verdict.name(),
            attribute(&shorten(reasons.first().unwrap_or(&plain), 300)),
            text(&shorten(&reasons.join("\n"), MAX_REASON_CHARS))
        );
    }
    xml
}

pub fn render(campaign: &Campaign, chosen: Option<ScoreKind>) -> Result<String> {
    let card = &campaign.card;
    let kind = chosen.unwrap_or(ScoreKind::Corrected);
    let changed = card
        .cells
        .iter()
        .filter(|cell| cell.raw != cell.corrected)
        .count();
    if chosen.is_none() && changed > 0 {
        console::say(format_args!(
            "these are the corrected verdicts, which differ from the raw ones in {}; \
             --score raw gives those",
            count(changed, "cell")
        ));
    }

    let planned = campaign.plan.design.cells();
    let cases = cases(campaign, &planned, kind)?;
    let label = format!("({}, {})", evidence_name(card.evidence), kind.name());
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{} {label}\" {}>\n",
        attribute(&card.campaign),
        totals(&cases, kind)
    );
    let facts = [
        ("evidence", Some(evidence_name(card.evidence).to_owned())),
        ("score", Some(kind.name().to_owned())),
        ("model", card.model.clone()),
        ("seal", Some(campaign.sealed.seal.to_string())),
    ];
    let about = properties(
        "    ",
        facts.into_iter().chain(
            caveats::of(card)
                .into_iter()
                .map(|text| ("caveat", Some(text))),
        ),
    );
    for suite in cases.chunk_by(|a, b| a.suite == b.suite) {
        let name = attribute(&format!("{}:{} {label}", card.campaign, suite[0].suite));
        let _ = write!(
            xml,
            "  <testsuite name=\"{name}\" {}>\n{about}",
            totals(suite, kind)
        );
        for case in suite {
            let body = match case.result {
                Some(cell) => outcome(cell, &case.reasons, kind),
                None => "      <skipped message=\"not measured yet\"/>\n".to_owned(),
            };
            let _ = write!(
                xml,
                "    <testcase classname=\"{}\" name=\"{}/{}\"{}>\n{}    </testcase>\n",
                attribute(&format!("{}.{}", card.campaign, case.suite)),
                attribute(&case.task),
                case.replicate,
                time(case.result.and_then(|cell| cell.wall_s)),
                body
            );
        }
        xml += "  </testsuite>\n";
    }
    Ok(xml + "</testsuites>\n")
}
