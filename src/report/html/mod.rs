//! `report.html` and the index: pages that load nothing from outside their folder.
//!
//! maud escapes every value, and the script builds only text nodes. Should either fail, the page's
//! policy still lets no other script or style run.

pub mod campaign;
mod cells;
mod chain;
mod chart;
pub mod comparison;
pub mod index;
mod parts;
pub mod power;
mod scores;
mod speed;

use crate::base::Result;
use crate::base::text::one_line;
use crate::engine::folder::pretty_json;
use crate::engine::{Digest, Stamp};
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Serialize;

pub const FILE: &str = "report.html";

const STYLE: &str = include_str!("assets/page.css");

struct Page<'a> {
    title: &'a str,
    /// The index has none, and is not in a campaign's folder.
    stamp: Option<&'a Stamp>,
    /// Above the sections.
    header: Markup,
    sections: Vec<Section>,
    footer: Markup,
    /// Its further style, and its script.
    behaviour: Option<(&'a str, String)>,
}

struct Section {
    id: &'static str,
    /// In the bar at the top.
    name: &'static str,
    /// Without one the section is left out.
    body: Markup,
}

/// JSON for a `script` element, which no text in it can end.
fn embedded(value: &impl Serialize) -> Result<PreEscaped<String>> {
    Ok(PreEscaped(
        serde_json::to_string(value)?.replace('<', "\\u003c"),
    ))
}

fn policy(style: &str, script: Option<&str>) -> String {
    let hash = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Digest::of(text).0));
    // On a disk, a browser need not count the files beside a page as its own.
    let scripts = script.map(|script| {
        format!(
            "; script-src {} 'self' file:; connect-src 'self'; require-trusted-types-for 'script'; trusted-types bundle",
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
    fn titled(id: &'static str, name: &'static str, title: &str, parts: &[Markup]) -> Self {
        Self {
            id,
            name,
            body: parts::titled(title, parts),
        }
    }
}

impl Page<'_> {
    /// A folder's page, and what the index says of it.
    fn with_summary(self, summary: &index::Summary) -> Result<Vec<(String, Vec<u8>)>> {
        Ok(vec![
            (FILE.to_owned(), self.render()?),
            (index::SUMMARY_FILE.to_owned(), pretty_json(summary)?),
        ])
    }

    /// The stamp is on the second line, where `stamp_in` looks.
    fn render(mut self) -> Result<Vec<u8>> {
        self.sections.retain(|section| !section.body.0.is_empty());
        let (style, script) = self.behaviour.unzip();
        let style = [STYLE, style.unwrap_or_default()].concat();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(policy(&style, script.as_deref()));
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
                            @for section in &self.sections { a href={ "#" (section.id) } { (section.name) } }
                            @if self.stamp.is_some() { a href={ "../" (index::FILE) } { "All results" } }
                        }
                    } }
                    main {
                        header { (self.header) }
                        @for section in &self.sections { "\n" section id=(section.id) { (section.body) } }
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
