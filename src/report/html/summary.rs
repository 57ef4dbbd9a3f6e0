//! What the index says of one folder.

use crate::engine::Stamp;
use crate::engine::format::Format;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

pub const SUMMARY_FILE: &str = "report/summary.json";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FolderKind {
    Measured,
    Imported,
    Comparison,
}

/// What the index says of a folder. The folder's `report` node makes it.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub format: Format<1>,
    pub kind: FolderKind,
    pub title: String,
    pub subject: Option<String>,
    pub results: Vec<String>,
    #[serde(flatten)]
    pub stamp: Stamp,
}

impl FolderKind {
    pub(super) fn tag(self) -> Markup {
        match self {
            Self::Measured => html! { span.tag.key { "Measured" } },
            Self::Imported => html! { span.tag.warn { "Imported" } },
            Self::Comparison => html! { span.tag.key { "Comparison" } },
        }
    }
}
