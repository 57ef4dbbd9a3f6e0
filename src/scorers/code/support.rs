//! Picks, from a reply's other blocks, the helpers, imports and constants that its solution uses.

use super::python::{self, Line};
use std::collections::{HashMap, HashSet};

const EXAMPLE_WORDS: [&str; 7] = ["print", "assert", "input", "open", "argv", "stdin", "main"];

struct Statement<'a> {
    block: usize,
    lines: &'a [Line<'a>],
}

/// Block `solution` without its closing examples, and the other statements that it or the
/// names in `wanted` need, in the reply's order. `given` are the names that the prompt defines.
pub fn with_support<'a>(
    blocks: &'a [Vec<Line<'a>>],
    solution: usize,
    mut wanted: Vec<&'a str>,
    given: &[&str],
) -> Vec<&'a Line<'a>> {
    let mut statements = Vec::new();
    for (block, lines) in blocks.iter().enumerate() {
        statements.extend(python::statements(lines).map(|lines| Statement { block, lines }));
    }
    let mut providers = providers(&statements, solution, given);

    let examples = examples_start(&statements, solution, given).unwrap_or(statements.len());
    let mut is_kept = vec![false; statements.len()];
    let mut pending: Vec<_> = (0..examples)
        .filter(|&index| is_always_kept(&statements[index], solution))
        .collect();
    while !pending.is_empty() || !wanted.is_empty() {
        for index in pending.drain(..) {
            if !is_kept[index] {
                is_kept[index] = true;
                let lines = statements[index].lines.iter();
                wanted.extend(lines.filter(|line| !line.is_docstring()).flat_map(words));
            }
        }
        for name in wanted.drain(..) {
            pending.extend(providers.remove(name).unwrap_or_default());
        }
    }

    let pairs = statements.iter().zip(is_kept);
    let kept = pairs.filter(|(_, is_kept)| *is_kept);
    kept.flat_map(|(statement, _)| statement.lines).collect()
}

/// Where the solution's block turns to trying out what it defined. The reply's own tests may be
/// wrong about a right function, or wait for input.
fn examples_start(statements: &[Statement], solution: usize, given: &[&str]) -> Option<usize> {
    let last_definition = statements.iter().rposition(|statement| {
        let name = python::definition(statement.lines);
        statement.block == solution && name.is_some_and(|name| !is_test(name))
    });
    if last_definition.is_none() && given.is_empty() {
        return None;
    }

    (last_definition.unwrap_or(0)..statements.len()).find(|&index| {
        let lines = statements[index].lines;
        let defines = lines.iter().any(|line| line.defined().is_some());
        statements[index].block == solution && !defines && is_example(lines)
    })
}

fn is_example(lines: &[Line]) -> bool {
    let mut words = lines.iter().flat_map(|line| python::words(&line.code));
    words.any(|word| EXAMPLE_WORDS.contains(&word) || is_test(word))
}

pub fn is_test(name: &str) -> bool {
    name.starts_with("test_") || name.starts_with("Test")
}

/// Strings are included, since an f-string uses names too.
fn words<'a>(line: &'a Line) -> impl Iterator<Item = &'a str> {
    python::words(line.text)
}

/// Nothing shows which names an import of `*` or from `__future__` is needed for.
fn is_always_kept(statement: &Statement, solution: usize) -> bool {
    let is_blanket_import = statement.lines.iter().all(|line| {
        line.is_import() && (line.code.ends_with('*') || line.code.contains("__future__"))
    });
    statement.block == solution || (statement.block < solution && is_blanket_import)
}

/// For each name, the statements that give it its value.
fn providers<'a>(
    statements: &[Statement<'a>],
    solution: usize,
    given: &[&str],
) -> HashMap<&'a str, Vec<usize>> {
    let mut providers = HashMap::new();
    let mut solution_names = HashSet::new();
    let mut last_definitions = HashMap::new();
    for (index, statement) in statements.iter().enumerate() {
        let Some(name) = python::definition(statement.lines) else {
            continue;
        };
        if statement.block == solution {
            solution_names.insert(name);
        }
        if !is_test(name) {
            last_definitions.insert(statement.block, index);
        }
        // The last definition is the corrected one, unless it only repeats the signature.
        if !is_stub(statement.lines) || !providers.contains_key(name) {
            providers.insert(name, vec![index]);
        }
    }
    let mut defined: HashSet<_> = providers.keys().copied().collect();
    defined.extend(given);
    solution_names.extend(given);

    let mut assigned = HashSet::new();
    for (index, statement) in statements.iter().enumerate() {
        let Some(first) = statement.lines.first() else {
            continue;
        };
        let last_definition = last_definitions.get(&statement.block);
        let is_preamble = last_definition.is_some_and(|last| index < *last);
        let names = if first.is_import() || first.starts_with("try") {
            imported(statement.lines)
        } else if is_setup(statement.lines, is_preamble, &solution_names) {
            // After the solution, a block that defines nothing holds an example's variables.
            let is_after = statement.block > solution && last_definition.is_none();
            let mut names = first.assigned();
            names.retain(|name| !is_after || !name.contains(char::is_lowercase));
            assigned.extend(names.iter().map(|name| (statement.block, *name)));

            // A statement that mentions a constant may be what fills it.
            if first.assigned().is_empty() {
                let mentioned = statement.lines.iter().flat_map(words);
                names.extend(mentioned.filter(|name| assigned.contains(&(statement.block, name))));
            }
            names
        } else {
            continue;
        };
        for name in names.into_iter().filter(|name| !defined.contains(name)) {
            providers.entry(name).or_default().push(index);
        }
    }
    providers
}

fn imported<'a>(lines: &'a [Line]) -> Vec<&'a str> {
    let imports = lines.iter().filter(|line| line.is_import());
    let names = imports.filter_map(|line| Some(line.code.split_once("import")?.1));
    let names = names.flat_map(python::words);
    names.filter(|name| *name != "as").collect()
}

/// Whether a statement prepares data, rather than defining something or trying the solution out.
fn is_setup(lines: &[Line], is_preamble: bool, solution_names: &HashSet<&str>) -> bool {
    let mut words = lines.iter().flat_map(|line| python::words(&line.code));
    let uses_solution = words.any(|word| solution_names.contains(word));
    (is_preamble || !uses_solution) && !is_example(lines) && python::definition(lines).is_none()
}

/// Whether a definition has no code of its own.
pub fn is_stub(lines: &[Line]) -> bool {
    lines.iter().all(|line| {
        let is_header = line.defined().is_some() && line.opens_block();
        is_header || line.is_docstring() || matches!(line.code.as_str(), "pass" | "...")
    })
}
