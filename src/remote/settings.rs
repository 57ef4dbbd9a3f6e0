//! `remote.yaml`: a project's default remote, and which evidence stays out of git.
//!
//! It may be a stranger's, so it can name no server that the reader's credentials would be sent to.

use super::location::{self, Location};
use crate::base::Result;
use crate::base::yaml::Document;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::Path;

pub const FILE: &str = "remote.yaml";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RemoteFile {
    /// Where `mmbt push` copies evidence: s3://BUCKET/PREFIX, or a folder.
    url: Option<String>,
    /// The same place over HTTPS, for readers without credentials. `mmbt pull` prefers it.
    public_url: Option<String>,
    /// Evidence files larger than this, such as `5 MB`, are kept out of git. Their digests stay published.
    max_in_git: Option<String>,
}

#[derive(Default)]
pub struct Settings {
    pub url: Option<Location>,
    pub public_url: Option<Location>,
    pub max_in_git: Option<u64>,
}

fn size(typed: &str) -> Result<u64, String> {
    let typed = typed.trim();
    // A bare 5 is more likely megabytes than bytes.
    let has_unit = typed == "0" || typed.ends_with(char::is_alphabetic);
    let parsed = typed
        .parse::<bytesize::ByteSize>()
        .ok()
        .filter(|_| has_unit);
    parsed.map(|size| size.0).ok_or(format!(
        "expected a size with its unit, such as 5 MB or 1.5 GiB, found `{typed}`"
    ))
}

impl Settings {
    /// A project without the file has none.
    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join(FILE);
        if path.symlink_metadata().is_err() {
            // Passing over it would put large files into git without a word.
            return match root.join("remote.yml").exists() {
                true => Err(crate::base::Error::bad_input("remote.yml is not read")
                    .hint(format!("name it {FILE}"))),
                false => Ok(Self::default()),
            };
        }
        let document = Document::read(&path, FILE)?;
        let RemoteFile {
            url,
            public_url,
            max_in_git,
        } = document.parse()?;
        let writable = |typed: &str| match Location::parse(typed, root)? {
            Location::Web(_) => {
                Err("nothing can be pushed over HTTP; give this one as `public_url`".to_owned())
            }
            location => Ok(location),
        };
        let public = |typed: &str| {
            location::web_url(typed.trim()).and_then(|_| Location::parse(typed, root))
        };
        let document = &document;
        let at = |key: &'static str| move |fault: String| document.error_at(&[key], fault);
        Ok(Self {
            url: url
                .as_deref()
                .map(writable)
                .transpose()
                .map_err(at("url"))?,
            public_url: public_url
                .as_deref()
                .map(public)
                .transpose()
                .map_err(at("public_url"))?,
            max_in_git: max_in_git
                .as_deref()
                .map(size)
                .transpose()
                .map_err(at("max_in_git"))?,
        })
    }
}
