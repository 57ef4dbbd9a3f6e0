//! The frame that every page shares: its head, its policy, its bar and its sections.

use super::parts::{self, FILE};
use super::summary::{SUMMARY_FILE, Summary};
use crate::base::Result;
use crate::base::text::one_line;
use crate::engine::folder::pretty_json;
use crate::engine::{Digest, Stamp};
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Serialize;

pub const INDEX_FILE: &str = "index.html";

const STYLE: &str = include_str!("assets/page.css");

pub struct Page<'a> {
    pub title: &'a str,
    /// The index has none, and is not in a campaign's folder.
    pub stamp: Option<&'a Stamp>,
    /// Above the sections.
    pub header: Markup,
    pub sections: Vec<Section>,
    pub footer: Markup,
    /// Its further style, and its script.
    pub behaviour: Option<(&'a str, String)>,
}

pub struct Section {
    pub id: &'static str,
    /// In the bar at the top.
    pub name: &'static str,
    /// Without one the section is left out.
    pub body: Markup,
}

/// JSON for a `script` element, which no text in it can end.
pub fn embedded(value: &impl Serialize) -> Result<PreEscaped<String>> {
    Ok(PreEscaped(
        serde_json::to_string(value)?.replace('<', "\\u003c"),
    ))
}

fn policy(style: &str, script: Option<&str>) -> String {
    let hash = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Digest::of(text).0));
    // On a disk, a browser need not count the files beside a page as its own.
    let scripts = script.map(|script| {
        format!(
            "; script-src {} 'self' file:; connect-src 'self'; require-trusted-types-for \
             'script'; trusted-types bundle",
            hash(script)
        )
    });
    format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src {}{}",
        hash(style),
        scripts.unwrap_or_default()
    )
}

impl Section {
    pub fn titled(id: &'static str, name: &'static str, title: &str, parts: &[Markup]) -> Self {
        Self {
            id,
            name,
            body: parts::titled(title, parts),
        }
    }
}

impl Page<'_> {
    /// A folder's page, and what the index says of it.
    pub fn with_summary(self, summary: &Summary) -> Result<Vec<(String, Vec<u8>)>> {
        Ok(vec![
            (FILE.to_owned(), self.render()?),
            (SUMMARY_FILE.to_owned(), pretty_json(summary)?),
        ])
    }

    /// The stamp is on the second line, where `stamp_in` looks.
    pub fn render(mut self) -> Result<Vec<u8>> {
        self.sections.retain(|section| !section.body.0.is_empty());
        let (style, script) = self.behaviour.unzip();
        let style = [STYLE, style.unwrap_or_default()].concat();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy"
                        content=(policy(&style, script.as_deref()));
                    @if let Some(stamp) = self.stamp {
                        script #stamp type="application/json" { "\n" (embedded(stamp)?) "\n" }
                    }
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    // Or a browser would ask the host for one.
                    link rel="icon" href="data:,";
                    title { (one_line(self.title)) }
                    style { (PreEscaped(&style)) }
                }
                body {
                    header.masthead { .bar {
                        span.brand { "mmbt" }
                        nav aria-label="Sections" {
                            @for section in &self.sections {
                                a href={ "#" (section.id) } { (section.name) }
                            }
                            @if self.stamp.is_some() {
                                a href={ "../" (INDEX_FILE) } { "All results" }
                            }
                        }
                    } }
                    main {
                        header { (self.header) }
                        @for section in &self.sections {
                            "\n" section id=(section.id) { (section.body) }
                        }
                    }
                    "\n"
                    footer { (self.footer) }
                    @if let Some(script) = &script { script type="module" { (PreEscaped(script)) } }
                }
            }
            "\n"
        };
        Ok(page.0.into_bytes())
    }
}
