//! Where a remote is, as a user types it.

use crate::base::secrets;
use object_store::path::Path as Key;
use reqwest::Url;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub enum Location {
    Folder(PathBuf),
    Bucket {
        name: String,
        prefix: Key,
    },
    /// It can only be read.
    Web(Url),
}

/// An `http` or `https` URL that holds nothing but a place.
pub fn web_url(typed: &str) -> Result<Url, String> {
    let url = Url::parse(typed).map_err(|error| format!("this is no URL: {error}"))?;
    if let Some(password) = url.password() {
        secrets::register(password);
    }
    if let Some(query) = url.query() {
        secrets::register(query);
    }
    if !["http", "https"].contains(&url.scheme()) {
        Err("it must start with https:// or http://".to_owned())
    } else if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        Err("a remote's URL can hold no user, password or query".to_owned())
    } else if url.fragment().is_some() || url.as_str().parse::<http::Uri>().is_err() {
        Err("this URL holds a character that must be written with %".to_owned())
    } else {
        Ok(url)
    }
}

fn bucket(typed: &str) -> Result<Location, String> {
    let (name, prefix) = typed.split_once('/').unwrap_or((typed, ""));
    if name.contains(':')
        && let Some((credentials, _)) = typed.rsplit_once('@')
    {
        for credential in credentials.split(':') {
            secrets::register(credential);
        }
        return Err(
            "credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL"
                .to_owned(),
        );
    }
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    {
        return Err(
            "write s3://BUCKET/PREFIX; a server other than Amazon's goes in AWS_ENDPOINT_URL"
                .to_owned(),
        );
    }
    let prefix = Key::parse(prefix)
        .map_err(|_| "its prefix has an empty part, `.`, `..` or a control character")?;
    Ok(Location::Bucket {
        name: name.to_owned(),
        prefix,
    })
}

impl Location {
    /// A folder's path starts at `base`.
    pub fn parse(typed: &str, base: &Path) -> Result<Self, String> {
        let typed = typed.trim();
        let scheme = typed
            .split_once("://")
            .map(|(scheme, rest)| (scheme.to_lowercase(), rest));
        match scheme
            .as_ref()
            .map(|(scheme, rest)| (scheme.as_str(), *rest))
        {
            Some(("s3", rest)) => bucket(rest),
            Some(("http" | "https", _)) => {
                let mut url = web_url(typed)?;
                if let Ok(mut parts) = url.path_segments_mut() {
                    parts.pop_if_empty();
                }
                Ok(Self::Web(url))
            }
            // As a folder's name, a mistyped URL would leave evidence where nobody looks for it.
            None if !typed.is_empty()
                && !typed.split('/').next().unwrap_or_default().contains(':') =>
            {
                let in_home = typed
                    .strip_prefix("~/")
                    .zip(std::env::home_dir())
                    .map(|(rest, home)| home.join(rest));
                Ok(Self::Folder(
                    in_home.unwrap_or(base.join(typed)).components().collect(),
                ))
            }
            _ => Err(
                "a remote is a folder, s3://BUCKET/PREFIX or, to pull from, https://HOST/PATH"
                    .to_owned(),
            ),
        }
    }

    /// The same for every way to reach one folder.
    pub fn identity(&self) -> String {
        match self {
            Self::Folder(path) => path
                .canonicalize()
                .unwrap_or(path.clone())
                .display()
                .to_string(),
            other => other.to_string(),
        }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(f),
            Self::Bucket { name, prefix } => {
                f.write_str(format!("s3://{name}/{prefix}").trim_end_matches('/'))
            }
            Self::Web(url) => url.fmt(f),
        }
    }
}
