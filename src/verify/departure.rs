//! Compares a published JSON file with the one computed now, by value.

use crate::base::text::shorten;
use serde_json::Value as Json;

/// Maps in which a further key is further data, and not a field that a later mmbt added.
const KEYED_BY_DATA: [&str; 8] = [
    "settings", "classes", "suites", "tasks", "groups", "finishes", "bound_to", "figures",
];

/// The first place at which `published` says something that `computed` does not. More fields are no
/// fault.
pub fn departure(published: &Json, computed: &Json) -> Option<String> {
    match (published, computed) {
        (Json::Object(fields), Json::Object(_)) => {
            for (name, value) in fields {
                if let Some(entry) = left_out(name, value, &computed[name]) {
                    return Some(format!("/{name} leaves out {entry}"));
                }
                if let Some(rest) = departure(value, &computed[name]) {
                    return Some(format!("/{name}{rest}"));
                }
            }
            None
        }
        (Json::Array(published), Json::Array(computed)) if published.len() == computed.len() => {
            for (index, (published, computed)) in published.iter().zip(computed).enumerate() {
                if let Some(rest) = departure(published, computed) {
                    return Some(format!("/{index}{rest}"));
                }
            }
            None
        }
        _ if published == computed || is_same_number(published, computed) => None,
        _ => {
            let published = shorten(&published.to_string(), 100);
            let computed = shorten(&computed.to_string(), 100);
            Some(format!(
                " is {published}, and the evidence gives {computed}"
            ))
        }
    }
}

/// The first entry that the published field lacks, if the field is keyed by data.
fn left_out<'a>(field: &str, published: &Json, computed: &'a Json) -> Option<&'a String> {
    let entries = computed.as_object()?;
    if !KEYED_BY_DATA.contains(&field) {
        return None;
    }
    entries
        .keys()
        .find(|entry| published.get(entry.as_str()).is_none())
}

fn is_same_number(published: &Json, computed: &Json) -> bool {
    published
        .as_f64()
        .is_some_and(|number| computed.as_f64() == Some(number))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_older_output_passes_by_value_and_a_wrong_figure_is_named() {
        let computed =
            json!({"cohorts": [{"n": 3, "raw": 29.0, "added_later": 1}], "also_new": []});
        assert_eq!(
            departure(&json!({"cohorts": [{"n": 3, "raw": 29}]}), &computed),
            None
        );
        let wrong = departure(&json!({"cohorts": [{"n": 3, "raw": 30}]}), &computed);
        assert_eq!(
            wrong.as_deref(),
            Some("/cohorts/0/raw is 30, and the evidence gives 29.0")
        );
        assert!(departure(&json!({"cohorts": []}), &computed).is_some());
        assert!(departure(&json!({"invented": 1}), &computed).is_some());
    }
}
