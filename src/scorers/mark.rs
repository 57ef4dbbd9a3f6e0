//! What a scorer says of one reply.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mark {
    pub passed: bool,
    /// From 0 to 1, where a reply can be partly right. Otherwise the verdict gives 0 or 1.
    pub score: Option<f64>,
    /// What was read as the reply's answer. `None` if the reply holds nothing to judge.
    pub extracted: Option<String>,
    /// Why it failed, where `extracted` and the answer do not show that.
    pub reason: Option<String>,
}

impl Mark {
    pub fn of(passed: bool, extracted: impl Into<String>) -> Self {
        Self {
            passed,
            extracted: Some(extracted.into()),
            ..Self::default()
        }
    }

    pub fn no_answer() -> Self {
        Self::default()
    }

    pub fn because(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }
}
