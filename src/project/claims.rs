//! Reading a project's claims: those of the file that a pipeline names, and of the root's
//! `claims.yaml`.

use super::matrix::{self, campaign_name};
use super::root::Project;
use crate::base::yaml::Document;
use crate::base::{Error, Result};
use crate::plan::claims::{Claim, Registry, Status};
use crate::plan::paths::locate;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

const ROOT_FILE: &str = "claims.yaml";

fn owner_of(claim: &Claim) -> Option<&str> {
    claim.campaign.as_deref().or_else(|| {
        claim
            .evidence
            .iter()
            .find_map(|path| path.strip_prefix("benchmarks/")?.split('/').next())
    })
}

/// What is wrong with a claim, and a hint.
fn flaw_of(claim: &Claim) -> Option<(String, &'static str)> {
    let id = &claim.id;
    if id.trim().is_empty() || claim.text.trim().is_empty() {
        return Some(("a claim needs an `id` and a `text`".to_owned(), "add them"));
    }

    if claim.status == Status::Retracted {
        if claim.reason.is_some() {
            return None;
        }
        let message = format!("the retraction of {id} has no `reason`");
        return Some((message, "say why it no longer stands"));
    }

    if claim.evidence.is_empty() && claim.figures.is_empty() {
        let message = format!("the claim {id} has no `evidence` or `figures`");
        return Some((
            message,
            "cite a file of the campaign, such as scorecard.json",
        ));
    }
    let (place, typed) = claim
        .figures
        .iter()
        .find(|(_, typed)| !claim.states(typed))?;
    let message =
        format!("the claim {id} binds {typed} to {place}, and its text does not say {typed}");
    Some((message, "write the figure the same way in both"))
}

/// `campaigns` are those that the file's claims may belong to.
fn read_file(project: &Project, file: &str, campaigns: &[&String]) -> Result<Vec<(String, Claim)>> {
    let document = Document::read(&locate(&project.root, file), file)?;
    let registry: Registry = document.parse()?;
    if registry
        .schema_version
        .as_ref()
        .is_some_and(|version| version.split('.').next() != Some("1"))
    {
        return Err(document.error_at(&["schema_version"], "this mmbt reads version 1"));
    }

    let retracted = registry.retracted.into_iter().map(|claim| Claim {
        status: Status::Retracted,
        ..claim
    });
    let lists = [
        ("claims", registry.claims),
        ("retracted", retracted.collect()),
    ];
    let mut claims = Vec::new();
    for (list, listed) in lists {
        for (index, mut claim) in listed.into_iter().enumerate() {
            let error = |message: String| document.error_at(&[list, &index.to_string()], message);
            let owner = match (owner_of(&claim), campaigns) {
                (Some(owner), _) if campaigns.iter().any(|name| *name == owner) => owner.to_owned(),
                (None, [only]) => only.to_string(),
                _ => {
                    let id = &claim.id;
                    let message =
                        format!("the claim {id} belongs to no campaign that uses this file");
                    return Err(error(message).hint("name one with `campaign: NAME`"));
                }
            };
            if let Some((message, hint)) = flaw_of(&claim) {
                return Err(error(message).hint(hint));
            }

            let prefix = format!("benchmarks/{owner}/");
            claim.evidence = claim
                .evidence
                .iter()
                .map(|path| path.strip_prefix(&prefix).unwrap_or(path).to_owned())
                .collect();
            claims.push((owner, claim));
        }
    }
    Ok(claims)
}

/// Each campaign, with the file of claims that its pipeline names.
fn claims_files(project: &Project, also: &[PathBuf]) -> Result<BTreeMap<String, Option<String>>> {
    #[derive(serde::Deserialize)]
    struct Reference {
        claims: Option<String>,
    }

    let mut files = BTreeMap::new();
    for path in project.pipelines()?.iter().chain(also) {
        let Ok(declared) = matrix::declarations(path, "") else {
            // A broken pipeline is reported when it is built, and keeps no other from building.
            let reference =
                Document::read(path, "").and_then(|document| document.parse::<Reference>());
            let file = reference.ok().and_then(|reference| reference.claims);
            files.insert(campaign_name(path), file);
            continue;
        };
        for declaration in declared {
            if declaration.pipeline.compare.is_none() {
                files.insert(declaration.name, declaration.pipeline.claims);
            }
        }
    }
    Ok(files)
}

/// By campaign. Every pipeline is looked at, since an id must be unique in the whole project.
pub fn of_project(project: &Project, also: &[PathBuf]) -> Result<HashMap<String, Vec<Claim>>> {
    let pipelines = claims_files(project, also)?;
    let mut users: BTreeMap<String, Vec<&String>> = BTreeMap::new();
    for (name, claims) in &pipelines {
        if let Some(file) = claims {
            users
                .entry(file.trim_start_matches("./").to_owned())
                .or_default()
                .push(name);
        }
    }
    if project.root.join(ROOT_FILE).exists() {
        users
            .entry(ROOT_FILE.to_owned())
            .or_insert(pipelines.keys().collect());
    }

    let mut by_campaign = HashMap::<_, Vec<_>>::new();
    let mut file_of_id = HashMap::new();
    for (file, campaigns) in &users {
        for (owner, claim) in read_file(project, file, campaigns)? {
            if let Some(first) = file_of_id.insert(claim.id.clone(), file) {
                return Err(Error::failed(format!(
                    "the claim id {} is used twice: in {first} and in {file}",
                    claim.id
                ))
                .hint("give each claim an id of its own"));
            }
            by_campaign.entry(owner).or_default().push(claim);
        }
    }
    Ok(by_campaign)
}
