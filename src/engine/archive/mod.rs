//! Folders as tar files, because git drops or rewrites much of what a folder can hold.
//!
//! A tree of rules has no times, and a workspace has all of its own. No archive holds owners, and
//! each unpacks only inside its folder, within stated limits.

mod copy;
mod holes;
mod limits;
mod overlap;
mod pack;
mod read;
mod rules;
mod time;
mod unpack;
mod write;

pub use copy::copy_workspace;
pub use limits::{MAX_BYTES, MAX_ENTRIES, MAX_PATH_BYTES};
pub use pack::pack_workspace;
pub use read::{Item, for_each_entry, for_each_item};
pub use rules::{GIT_FOLDER, pack_tree, tree_of, with_git_folders};
pub use unpack::{unpack_as_kept, unpack_rules, unpack_workspace};
pub use write::{append, append_long, header};
