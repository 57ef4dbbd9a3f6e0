//! Every byte of the folder, against the ledger's chain and its seal.

use crate::base::{Error, Result};
use crate::engine::derive::Index;
use crate::engine::ledger::{self, Files};
use crate::engine::{Digest, Folder, seal};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// The derived outputs and all that the seal covers, unless a file is not as it was sealed.
pub fn check(folder: &Folder, problems: &mut Vec<String>) -> Result<Option<(Index, Files)>> {
    let shown = folder.shown(ledger::FILE);
    let (sealed, named) = {
        let ledger = folder.ledger();
        let sealed =
            match ledger.last_seal() {
                _ if !folder.path.join(ledger::FILE).exists() => Err(Error::failed(format!("{shown} is missing"))),
                _ if ledger.is_torn() => Err(Error::failed(format!("{shown} ends in half a line"))),
                Some(sealed) if ledger.ends_with_seal() => Ok(sealed),
                _ => Err(Error::failed(format!("{shown} does not end with a seal"))
                    .hint("its author must finish `mmbt build`")),
            };
        (sealed?, ledger.files())
    };
    let unindexed = |error: Error| {
        Error::failed(format!("{}: {error}, or the last line of {shown} was changed", folder.shown(seal::INDEX)))
    };
    let index = seal::read_index(&folder.path, sealed).map_err(unindexed)?;
    let covered = seal::covered(named, &index, sealed.outputs);
    if Digest::of(seal::sums(&covered)) != sealed.files {
        return Err(Error::failed(format!("{shown}: the seal does not match the files that the ledger names")));
    }

    let mut expected = covered.clone();
    expected.insert(ledger::FILE.to_owned(), folder.store.stats.digest(&folder.path.join(ledger::FILE))?);
    expected.insert(seal::SUMS.to_owned(), Digest::of(seal::sums(&expected)));
    let listed: BTreeMap<_, _> = seal::list(&folder.path)?.into_iter().collect();
    let state_of = |(path, digest): (&String, &Digest)| match listed.get(path) {
        None => Some("is missing"),
        Some(kind) if !kind.is_file() => Some("is not a regular file"),
        Some(_) => (folder.digest_on_disk(path) != Some(*digest)).then_some("differs from what was sealed"),
    };
    problems.par_extend(
        expected.par_iter().filter_map(|entry| Some(format!("{} {}", folder.shown(entry.0), state_of(entry)?))),
    );
    let added = listed.keys().filter(|path| !expected.contains_key(*path));
    problems.extend(added.map(|path| format!("{} was added after the seal", folder.shown(path))));
    Ok(problems.is_empty().then_some((index, covered)))
}
