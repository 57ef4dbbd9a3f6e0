//! Reading a project's claims: those of the file that a pipeline names, and of the root's `claims.yaml`.

use super::matrix;
use super::root::{Project, campaign_name};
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
    for (list, index, mut claim) in lists.into_iter().flat_map(|(list, claims)| {
        claims
            .into_iter()
            .enumerate()
            .map(move |(index, claim)| (list, index, claim))
    }) {
        let fault = |message: String, hint: &str| {
            Err(document
                .error_at(&[list, &index.to_string()], message)
                .hint(hint))
        };
        let owner = match (owner_of(&claim), campaigns) {
            (Some(owner), _) if campaigns.iter().any(|name| *name == owner) => owner.to_owned(),
            (None, [only]) => only.to_string(),
            _ => {
                return fault(
                    format!(
                        "the claim {} belongs to no campaign that uses this file",
                        claim.id
                    ),
                    "name one with `campaign: NAME`",
                );
            }
        };
        if claim.id.trim().is_empty() || claim.text.trim().is_empty() {
            return fault("a claim needs an `id` and a `text`".to_owned(), "add them");
        }
        if claim.status == Status::Retracted && claim.reason.is_none() {
            return fault(
                format!("the retraction of {} has no `reason`", claim.id),
                "say why it no longer stands",
            );
        }
        if claim.status != Status::Retracted
            && claim.evidence.is_empty()
            && claim.figures.is_empty()
        {
            return fault(
                format!("the claim {} has no `evidence` or `figures`", claim.id),
                "cite a file of the campaign, such as scorecard.json",
            );
        }
        if let Some((place, typed)) = claim
            .figures
            .iter()
            .find(|(_, typed)| claim.status != Status::Retracted && !claim.states(typed))
        {
            return fault(
                format!(
                    "the claim {} binds {typed} to {place}, and its text does not say {typed}",
                    claim.id
                ),
                "write the figure the same way in both",
            );
        }
        let prefix = format!("benchmarks/{owner}/");
        claim.evidence = claim
            .evidence
            .iter()
            .map(|path| path.strip_prefix(&prefix).unwrap_or(path).to_owned())
            .collect();
        claims.push((owner, claim));
    }
    Ok(claims)
}

/// By campaign. Every pipeline is looked at, since an id must be unique in the whole project.
pub fn of_project(project: &Project, also: &[PathBuf]) -> Result<HashMap<String, Vec<Claim>>> {
    #[derive(serde::Deserialize)]
    struct Reference {
        claims: Option<String>,
    }
    let mut pipelines = BTreeMap::new();
    for path in project.pipelines()?.iter().chain(also) {
        match matrix::declarations(path, "") {
            Ok(declared) => pipelines.extend(
                declared
                    .into_iter()
                    .filter(|it| it.pipeline.compare.is_none())
                    .map(|it| (it.name, it.pipeline.claims)),
            ),
            // A broken pipeline is reported when it is built, and keeps no other from building.
            Err(_) => {
                let reference =
                    Document::read(path, "").and_then(|document| document.parse::<Reference>());
                pipelines.insert(campaign_name(path), reference.ok().and_then(|it| it.claims));
            }
        }
    }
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
    let (mut by_campaign, mut homes) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
    for (file, campaigns) in &users {
        for (owner, claim) in read_file(project, file, campaigns)? {
            if let Some(first) = homes.insert(claim.id.clone(), file) {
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
