//! `benchmarks/index.html`. It reads one small file of each folder, so every build can afford it.

pub use super::page::INDEX_FILE as FILE;
pub use super::summary::SUMMARY_FILE;

use super::page::{Page, Section};
use super::parts::{self, link};
use super::summary::{FolderKind, Summary};
use crate::base::Result;
use crate::base::files::{self, Durability};
use crate::base::text::one_line;
use maud::{Markup, html};
use std::path::{Path, PathBuf};

fn entry(name: &str, summary: Option<&Summary>) -> Markup {
    html! {
        .card {
            p.tags {
                @if let Some(summary) = summary { (summary.kind.tag()) }
                span.tag { (one_line(name)) }
            }
            @if let Some(Summary { title, subject, results, .. }) = summary {
                h3 { (link(&format!("{name}/{}", parts::FILE), title)) }
                @if let Some(subject) = subject { p.aside { (one_line(subject)) } }
                @for result in results { p { (one_line(result)) } }
            } @else {
                p { "This folder has no report yet." }
            }
        }
    }
}

fn summary_in(folder: &Path) -> Option<Summary> {
    let bytes = files::read_if_present(&folder.join(SUMMARY_FILE)).ok()??;
    serde_json::from_slice(&bytes).ok()
}

fn section(
    id: &'static str,
    name: &'static str,
    entries: Vec<&(String, Option<Summary>)>,
) -> Section {
    let cards = html! {
        @if !entries.is_empty() {
            .entries { @for (name, summary) in entries { (entry(name, summary.as_ref())) } }
        }
    };
    Section::titled(id, name, name, &[cards])
}

fn render(folders: &[PathBuf]) -> Result<Vec<u8>> {
    let mut entries: Vec<_> = folders
        .iter()
        .map(|folder| (files::name_of(folder), summary_in(folder)))
        .collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    let (comparisons, campaigns): (Vec<_>, Vec<_>) = entries.iter().partition(|(_, summary)| {
        summary
            .as_ref()
            .is_some_and(|summary| summary.kind == FolderKind::Comparison)
    });

    let page = Page {
        title: "Campaigns and comparisons",
        stamp: None,
        header: html! {
            h1 { "Campaigns and comparisons" }
            p.lead { "In the order of their names. This is no ranking: campaigns may differ in \
                tasks, graders and settings, and only a comparison says whether two can \
                be compared." }
        },
        sections: vec![
            section("campaigns", "Campaigns", campaigns),
            section("comparisons", "Comparisons", comparisons),
        ],
        footer: html! {
            p {
                code { "mmbt verify" }
                " checks every folder offline, and says if this page is out of date."
            }
        },
        behaviour: None,
    };
    page.render()
}

/// The index of these folders, and where it belongs, unless it is there already.
fn newer(folders: &[PathBuf]) -> Result<Option<(PathBuf, Vec<u8>)>> {
    let Some(path) = folders.first().map(|folder| folder.with_file_name(FILE)) else {
        return Ok(None);
    };
    let page = render(folders)?;
    if files::read_if_present(&path)?.as_ref() == Some(&page) {
        return Ok(None);
    }
    Ok(Some((path, page)))
}

/// `folders` are all those under `benchmarks/`.
pub fn refresh(folders: &[PathBuf]) -> Result<()> {
    if let Some((path, page)) = newer(folders)? {
        files::write(&path, &page, Durability::Remakeable)?;
    }
    Ok(())
}

/// An index that is not there misleads nobody.
pub fn is_out_of_date(folders: &[PathBuf]) -> Result<bool> {
    Ok(newer(folders)?.is_some_and(|(path, _)| path.exists()))
}
