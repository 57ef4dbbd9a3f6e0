//! An export that is one text.

use crate::base::Result;

pub struct Document {
    /// Its path in a folder that `-o` names, if it can have one.
    pub file: Result<String>,
    pub text: String,
}
