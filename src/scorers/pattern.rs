//! Constant regular expressions, compiled on first use.

macro_rules! pattern {
    ($text:expr) => {
        std::sync::LazyLock::new(|| {
            #[allow(
                clippy::unwrap_used,
                reason = "the tests compile every constant pattern"
            )]
            regex::Regex::new($text).unwrap()
        })
    };
}

pub(crate) use pattern;
