//! What a campaign's page is made from.

use super::power;
use crate::engine::{Digest, Stamp};
use crate::plan::Plan;
use crate::results::scorecard::Scorecard;

pub struct Sources<'a> {
    pub card: &'a Scorecard,
    pub plan: &'a Plan,
    /// The page's own.
    pub stamp: &'a Stamp,
    pub speed_receipts: Vec<(String, Digest)>,
    /// The files that hold the replies to data sets.
    pub replies: Vec<(String, Digest)>,
    pub power: Vec<power::Draw>,
}
