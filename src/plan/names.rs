//! What a campaign and its parts may be called.

pub const NAME_RULE: &str = "a name has up to 200 bytes, does not start with `.`, and holds no \
    `/`, `\\`, `:` or control character";

/// Whether a campaign, suite, task or correction may be called this. Names become paths and ids.
pub fn is_name(name: &str) -> bool {
    (1..=200).contains(&name.len())
        && !name.starts_with('.')
        && !name.contains(|c: char| c.is_control() || "/\\:".contains(c))
}
