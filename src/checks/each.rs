//! `each`: so many folders, each with its set of files.

use super::{Check, Defect, Finding};
use crate::base::{Error, Result};
use crate::sandbox::workspace::Workspace;
use std::path::Path;

pub fn examine(check: &Check, root: &Path) -> Result<Finding> {
    let workspace = Workspace::open(root)?;
    let typed = check.each.as_deref().unwrap_or_default();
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

    let mut found = 0;
    let mut defects = Vec::new();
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
            let fault = match size {
                Err(_) => "it is missing",
                Ok(0) => "it is empty",
                Ok(_) => continue,
            };
            defects.push(Defect::new(file.to_string_lossy(), fault));
        }
    }

    if let Some(fault) = count_fault(found, check.count) {
        defects.insert(0, Defect::new(pattern, fault));
    }
    Ok(Finding::of_defects(check, defects))
}

fn count_fault(found: u64, wanted: Option<u64>) -> Option<String> {
    let wanted = match wanted {
        None if found > 0 => return None,
        Some(count) if found == count => return None,
        None => "at least 1 is".to_owned(),
        Some(1) => "exactly 1 is".to_owned(),
        Some(count) => format!("exactly {count} are"),
    };
    let matching = if found == 1 {
        "folder matches"
    } else {
        "folders match"
    };
    Some(format!("{found} {matching}, and {wanted} needed"))
}
