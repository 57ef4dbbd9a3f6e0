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

#[cfg(test)]
mod tests {
    use regex::Regex;

    /// A pattern is compiled at its first use, which a rare reply may be.
    #[test]
    fn every_pattern_in_the_source_compiles() {
        let call = Regex::new(r##"(?s)pattern!\(\s*r(?:#"(.*?)"#|"(.*?)")"##).unwrap();
        let mut compiled = 0;
        for entry in walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")) {
            let path = entry.unwrap().into_path();
            let source = std::fs::read_to_string(&path).unwrap_or_default();
            for found in call.captures_iter(&source) {
                let (_, [pattern]) = found.extract();
                assert_eq!(Regex::new(pattern).err(), None, "{}", path.display());
                compiled += 1;
            }
        }
        assert!(compiled > 100);
    }
}
