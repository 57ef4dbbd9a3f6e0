//! Counts sentences by the rules of Punkt (Kiss and Strunk 2006), as the authors do through NLTK.
//!
//! Punkt's English model knows in which case some 20,000 words are written. Two short lists and a
//! rule for names take its place here.

const END_MARKS: [char; 3] = ['.', '?', '!'];

/// Each of these is a token, even with no space around it.
const PUNCTUATION: &str = "?!;:*@()[]{}\"'‘’“”«»";

/// These belong to the sentence that they follow.
const CLOSERS: &str = ")]}\"'‘’“”«»";

/// The model lacks "e.g.", "i.e." and "etc.", so those end a sentence.
const ABBREVIATIONS: &str = "a.d a.m adm aug ave bros c c.v calif co col corp ct d d.c dec dr e f \
    feb fla fri ft g gen h ill inc j.k j.p j.r jan jr k l l.a lt ltd m m.b.a maj mg mr mrs ms n.j \
    n.y nov oct ok p p.m pa ph.d prof r rep reps s s.a s.s sen sep sept sr st t tues u.k u.n u.s \
    u.s.a u.s.s.r v va vs w wash wed yr";

/// After an abbreviation or an ellipsis, these start a sentence if they have a capital.
const STARTERS: &str = "according although among both but despite even he however i if in indeed \
    instead it many meanwhile moreover most nevertheless nonetheless nor similarly since so some \
    the there these they this though thus under when while yet";

pub fn count(text: &str) -> usize {
    let mut count = 0;
    let mut has_open_sentence = false;
    let mut may_close = false;
    let mut words = words_in_lines(text).peekable();

    while let Some((previous, word)) = words.next() {
        let next = words.peek().map_or("", |(_, next)| next);
        if let Some(rest) = after_sentence_end(previous, word, next) {
            count += 1;
            has_open_sentence = !is_closers(rest);
            may_close = rest.is_empty();
        } else {
            has_open_sentence = !(may_close && is_closers(word));
            may_close = false;
        }
    }
    count + usize::from(has_open_sentence)
}

/// Each word, after the word before it in its line. That is empty at the start of a line.
fn words_in_lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().flat_map(|line| {
        let previous = std::iter::once("").chain(line.split_whitespace());
        previous.zip(line.split_whitespace())
    })
}

/// If a sentence ends in `word`, what follows its end mark there.
fn after_sentence_end<'a>(previous: &str, word: &'a str, next: &str) -> Option<&'a str> {
    let (mark, _) =
        word.rmatch_indices(END_MARKS)
            .find(|(at, _)| match word[at + 1..].chars().next() {
                Some(following) => PUNCTUATION.contains(following),
                None => !next.is_empty(),
            })?;
    let (head, rest) = word.split_at(mark + 1);

    let mut tokens = tokenize(head);
    match rest.chars().next() {
        Some(following) => tokens.push(&rest[..following.len_utf8()]),
        None => tokens.extend(tokenize(next)),
    }

    if tokens
        .windows(2)
        .any(|pair| ends_sentence(previous, pair[0], pair[1]))
    {
        return Some(rest);
    }
    None
}

/// Splits off punctuation, dashes and ellipses. A single period stays with the text before it.
fn tokenize(word: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = word;
    while let Some(first) = rest.chars().next() {
        let length = if starts_with_run(rest) {
            rest.len() - rest.trim_start_matches(first).len()
        } else if PUNCTUATION.contains(first) || "`&#-,".contains(first) {
            first.len_utf8()
        } else {
            text_length(rest)
        };
        let (token, tail) = rest.split_at(length);
        tokens.push(token);
        rest = tail;
    }
    tokens
}

fn starts_with_run(text: &str) -> bool {
    text.starts_with("..") || text.starts_with("--")
}

fn text_length(text: &str) -> usize {
    for (at, character) in text.char_indices().skip(1) {
        let rest = &text[at..];
        if PUNCTUATION.contains(character) || starts_with_run(rest) || rest == "," {
            return at;
        }
    }
    text.len()
}

fn ends_sentence(previous: &str, token: &str, next: &str) -> bool {
    let Some(stem) = token.strip_suffix('.') else {
        return token == "?" || token == "!";
    };
    let last_part = stem.rsplit('-').next().unwrap_or_default();

    if stem.ends_with('.') || is_listed(ABBREVIATIONS, last_part) {
        return !is_initial(token) && is_starter(next);
    }
    if !is_initial(token) && !is_number(stem) {
        return true;
    }

    // The number of a list's item is a sentence, if the item starts with a capital.
    if next.starts_with(char::is_lowercase) || [";", ":", ",", ".", "!", "?"].contains(&next) {
        return false;
    }
    !is_initial(token) || !is_in_name(previous, next)
}

/// Whether an initial between these words is part of a name, as in "Susan B. Anthony".
fn is_in_name(previous: &str, next: &str) -> bool {
    let follows_word = previous.ends_with(char::is_alphabetic) || is_initial(previous);
    is_initial(next) || (follows_word && next.starts_with(char::is_uppercase) && !is_starter(next))
}

fn is_starter(token: &str) -> bool {
    token.starts_with(char::is_uppercase) && is_listed(STARTERS, token.trim_end_matches('.'))
}

fn is_initial(token: &str) -> bool {
    token.strip_prefix(char::is_alphabetic) == Some(".")
}

fn is_number(text: &str) -> bool {
    text.starts_with(char::is_numeric) && text.chars().all(|c| c.is_numeric() || ",.-".contains(c))
}

fn is_closers(text: &str) -> bool {
    text.chars().all(|character| CLOSERS.contains(character))
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ')
        .any(|entry| entry.eq_ignore_ascii_case(word))
}
