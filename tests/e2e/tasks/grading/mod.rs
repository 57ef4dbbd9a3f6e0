//! A verdict is the model's own: slips of a grader's, the key, and verdicts that a new mmbt changes.

mod hollow;
mod key;
mod kit;
mod mended;
mod need;
mod slips;
mod steps;
mod text;
