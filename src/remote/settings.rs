//! `remote.yaml`: a project's default remote, and which evidence stays out of git.
//!
//! It may be a stranger's, so it can name no server that the reader's credentials would be sent to.

use super::location::{self, Location};
use crate::base::yaml::Document;
use crate::base::{Error, Result};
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
    /// Evidence files larger than this, such as `5 MB`, are kept out of git. Their digests stay
    /// published.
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
    match typed.parse::<bytesize::ByteSize>() {
        Ok(size) if has_unit => Ok(size.0),
        _ => Err(format!(
            "expected a size with its unit, such as 5 MB or 1.5 GiB, found `{typed}`"
        )),
    }
}

fn writable_location(typed: &str, root: &Path) -> Result<Location, String> {
    match Location::parse(typed, root)? {
        Location::Web(_) => {
            Err("nothing can be pushed over HTTP; give this one as `public_url`".to_owned())
        }
        location => Ok(location),
    }
}

fn public_location(typed: &str, root: &Path) -> Result<Location, String> {
    location::web_url(typed.trim())?;
    Location::parse(typed, root)
}

impl Settings {
    /// A project without the file has none.
    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join(FILE);
        if path.symlink_metadata().is_err() {
            // Passing over it would put large files into git without a word.
            if root.join("remote.yml").exists() {
                return Err(
                    Error::bad_input("remote.yml is not read").hint(format!("name it {FILE}"))
                );
            }
            return Ok(Self::default());
        }
        let document = Document::read(&path, FILE)?;
        let file: RemoteFile = document.parse()?;

        let mut settings = Self::default();
        if let Some(typed) = &file.url {
            let url = writable_location(typed, root);
            settings.url = Some(url.map_err(|fault| document.error_at(&["url"], fault))?);
        }
        if let Some(typed) = &file.public_url {
            let url = public_location(typed, root);
            settings.public_url =
                Some(url.map_err(|fault| document.error_at(&["public_url"], fault))?);
        }
        if let Some(typed) = &file.max_in_git {
            let limit = size(typed).map_err(|fault| document.error_at(&["max_in_git"], fault))?;
            settings.max_in_git = Some(limit);
        }
        Ok(settings)
    }
}
