//! `each`: so many folders, each with its set of files.

use super::{Check, Defect, Finding};
use crate::base::{Error, Result};
use crate::sandbox::workspace::Workspace;
use std::path::Path;

pub fn examine(check: &Check, root: &Path) -> Result<Finding> {
    let (workspace, typed) = (
        Workspace::open(root)?,
        check.each.as_deref().unwrap_or_default(),
    );
    let pattern = workspace
        .relative(Path::new(typed))
        .unwrap_or(Path::new(typed))
        .to_string_lossy();
    let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
    let matcher = globset::GlobBuilder::new(pattern)
        .literal_separator(true)
        .build()
        .map_err(Error::bad_input)?
        .compile_matcher();
    let depth = if pattern.contains("**") {
        usize::MAX
    } else {
        pattern.split('/').count()
    };
    let (mut found, mut defects) = (0, Vec::new());
    for entry in walkdir::WalkDir::new(root)
        .min_depth(1)
        .max_depth(depth)
        .sort_by_file_name()
    {
        let entry = entry?;
        let item = entry.path().strip_prefix(root).unwrap_or(entry.path());
        if !entry.file_type().is_dir() || !matcher.is_match(item) {
            continue;
        }
        found += 1;
        for file in check.has.iter().flatten().map(|name| item.join(name)) {
            let size = workspace
                .read(&file)
                .and_then(|file| Ok(file.metadata()?.len()));
            let fault = size.map_or(Some("is missing"), |size| (size == 0).then_some("is empty"));
            defects.extend(
                fault.map(|fault| Defect::new(file.to_string_lossy(), format!("it {fault}"))),
            );
        }
    }
    if check.count.map_or(found == 0, |count| found != count) {
        let exactly = |count| format!("exactly {count} {}", if count == 1 { "is" } else { "are" });
        let wanted = check.count.map_or("at least 1 is".to_owned(), exactly);
        let matching = if found == 1 {
            "folder matches"
        } else {
            "folders match"
        };
        defects.insert(
            0,
            Defect::new(pattern, format!("{found} {matching}, and {wanted} needed")),
        );
    }
    Ok(Finding::of_defects(check, defects))
}
