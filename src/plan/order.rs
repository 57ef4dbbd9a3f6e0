//! Orders tasks or steps by what they need.

use std::collections::{BTreeMap, HashMap};

/// Each after those that it needs. One whose needs are absent, or go round in a circle, is left
/// out.
pub fn in_order<'a, T>(
    items: &'a BTreeMap<String, T>,
    needs: impl Fn(&'a T) -> Vec<&'a str>,
) -> Vec<(&'a String, &'a T)> {
    let entries: Vec<_> = items.iter().collect();
    let mut unmet_needs = Vec::with_capacity(entries.len());
    let mut needed_by = HashMap::<&str, Vec<usize>>::new();
    let mut ready = Vec::new();
    for (index, item) in items.values().enumerate() {
        let names = needs(item);
        if names.is_empty() {
            ready.push(index);
        }
        unmet_needs.push(names.len());
        for name in names {
            needed_by.entry(name).or_default().push(index);
        }
    }

    // Round by round, and by name within a round.
    let mut ordered = Vec::with_capacity(entries.len());
    while !ready.is_empty() {
        for index in std::mem::take(&mut ready) {
            let (name, item) = entries[index];
            ordered.push((name, item));
            for dependent in needed_by.remove(name.as_str()).unwrap_or_default() {
                unmet_needs[dependent] -= 1;
                if unmet_needs[dependent] == 0 {
                    ready.push(dependent);
                }
            }
        }
        ready.sort_unstable();
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_come_in_rounds_and_those_with_unmet_needs_are_left_out() {
        let items = [
            ("a", vec!["z"]),
            ("b", vec!["y", "y"]),
            ("c", vec!["a", "y"]),
            ("circle", vec!["circle"]),
            ("orphan", vec!["absent"]),
            ("y", vec![]),
            ("z", vec![]),
        ];
        let items = BTreeMap::from(items.map(|(name, needs)| (name.to_owned(), needs)));

        let ordered = in_order(&items, |needs| needs.clone());
        let names: Vec<_> = ordered.iter().map(|(name, _)| name.as_str()).collect();
        assert_eq!(names, ["y", "z", "a", "b", "c"]);
    }
}
