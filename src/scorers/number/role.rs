//! What a number does in its sentence: it is the answer, or only goes with it.

use std::sync::LazyLock;

use regex::Regex;

use crate::scorers::pattern;
use crate::scorers::plain::near_end;

/// What a phrase does in its sentence, from least to most likely the answer.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Role {
    /// "not 12", "more than 12"
    Denied,
    /// "Apollo 11", "July 20"
    Name,
    /// "from her 9 eggs", "in 3 days", "(9 × 2)"
    Circumstance,
    /// "by 20%", "to 18"
    Complement,
    Main,
}

static DENIAL: LazyLock<Regex> = pattern!(
    r"(?x-u) (?: (?: \bnot | n't | \bnever ) (?: \ (?:be|make|have|equal|to|get|earn|need) )*
    | \b(?:instead\ of|(?:rather|more|less|fewer|greater)\ than)
    | (?u:≠) | != | < | [a-z]\ > ) \ * $"
);

static DENIED_AFTER: LazyLock<Regex> =
    pattern!(r"^[* ]*(?:(?:is|was|would be) (?:wrong|incorrect|not the|not correct|not right))");

static PREPOSITION: LazyLock<Regex> = pattern!(
    r"(?x-u) \b (?: from | for | in | after | before | per | every | each | over | during | within
    | across | among | between | on | with | at | of | by | than | using | into | since | if | when
    | because | given | assuming | including | as ) \b"
);

static CIRCUMSTANCE: LazyLock<Regex> = pattern!(
    r"(?x-u) \b (?: from | for | in | after | per | every | during | within | across | on | with
    | out\ of | step | day | week | year | part | case )
    (?: \ (?:the|all|her|his|their|its|those|these|first|last|next|remaining) )* \ $"
);

/// "In 3 weeks" and "for the 150 km" in some other languages.
static FOREIGN_CIRCUMSTANCE: LazyLock<Regex> =
    pattern!(r" (?:en|em|dans|за|für die|pour les|para l[oa]s) $");

static COMPLEMENT: LazyLock<Regex> = pattern!(r"(?-u)\b(?:by|at|to|of|the|her|his|their|those) $");

/// After these words, a new statement starts.
static NEW_CLAUSE: LazyLock<Regex> = pattern!(
    r"(?x-u) \b (?: so | and | but | then | thus | therefore | total[a-z]* | mak(?:es?|ing)
    | earn(?:s|ing)? | giv(?:es|ing) | leav(?:es|ing) | gets? | yield(?:s|ing)? | comes | is | are
    | profit | result(?:s|ing)? ) \b | [;:=] | ,\ (?:she|he|they|we|you|it|there)\b"
);

/// What leads from a total to its parts: "72 clips: 48 in April and 24 in May".
static BREAKDOWN: LazyLock<Regex> = pattern!(r"^ [a-z]+(?::| -) $");

static MONTH: LazyLock<Regex> = pattern!(
    r"(?x-u) \b (?: january | february | march | april | june | july | august | september | october
    | november | december | on\ may ) \ $"
);

static DAY_THEN_YEAR: LazyLock<Regex> =
    pattern!(r"(?-u)^(?:th|st|nd|rd)?,? (?:1[0-9]|20)[0-9]{2}\b");

/// What follows the subject of "Apollo 11 landed in 1969".
static DATED_EVENT: LazyLock<Regex> = pattern!(
    r"(?x-u) ^ \ (?: first\  )? (?: was | came | [a-z]+ed ) \b (?u:[^0-9])*
    (?: [0-9]{1,2},?\ )? (?:1[0-9]|20)[0-9]{2} \b"
);

/// A sentence's first word, where that does not make the next number a name.
static OPENING_WORD: LazyLock<Regex> = pattern!(
    r"(?x-u) ^ (?: [a-z]+ly | so | thus | hence | therefore | then | about | around | only | just
    | all | some | another | and | but | the | these | those ) \ $"
);

static REASON: LazyLock<Regex> =
    pattern!(r"(?-u)\b(?:because|since|if|when|assuming|given|although|though|who|that are)\b");

/// What the sentence has said so far.
#[derive(Default)]
pub struct Context {
    open_brackets: usize,
    has_main: bool,
    previous: Option<Role>,
    /// Whether a word such as "because" has followed the main number.
    is_in_reason: bool,
    /// Whether a preposition has followed the main number.
    is_in_detail: bool,
}

impl Context {
    /// The role of the phrase between `lead` and `after`.
    pub fn role(&mut self, lead: &str, after: &str, is_result: bool) -> Role {
        self.advance(lead, after);
        let role = match self.previous {
            // In "the sum of 48 and 24", both do the same.
            Some(previous) if lead == " and " && !is_result && previous != Role::Denied => previous,
            _ => self.role_here(near_end(lead), after, is_result),
        };
        self.has_main |= role == Role::Main;
        self.previous = Some(role);
        role
    }

    /// Takes in the words since the last phrase.
    fn advance(&mut self, lead: &str, after: &str) {
        self.open_brackets += lead.matches(['(', '[']).count();
        self.open_brackets = self
            .open_brackets
            .saturating_sub(lead.matches([')', ']']).count());
        if self.has_main {
            let preposition = PREPOSITION.find_iter(lead).last().map(|word| word.start());
            let clause = NEW_CLAUSE.find_iter(lead).last().map(|word| word.start());
            let is_total = lead.ends_with(" of ") && clause.is_some();
            let is_breakdown = BREAKDOWN.is_match(lead) && after.contains(" and ");
            self.is_in_reason |= REASON.is_match(lead) || is_breakdown;
            self.is_in_reason &= !lead.contains(" so ");
            if preposition.is_some() || clause.is_some() {
                self.is_in_detail = preposition > clause && !is_total;
            }
        }
    }

    fn role_here(&self, lead: &str, after: &str, is_result: bool) -> Role {
        let is_comparison = lead.ends_with(", ") && after.contains(" than ");
        let is_remark = self.open_brackets > 0 || lead.contains("which is") || is_comparison;
        let is_restated = self.previous == Some(Role::Complement) && lead.ends_with('(');
        let is_aside =
            (self.has_main || is_restated) && (is_remark || is_converted_rate(lead)) && !is_result;
        if DENIAL.is_match(lead) || DENIED_AFTER.is_match(after) {
            return Role::Denied;
        }
        if is_day(lead, after) || self.previous.is_none() && is_subjects_name(lead, after) {
            return Role::Name;
        }
        if self.is_in_reason || is_aside || self.has_main && FOREIGN_CIRCUMSTANCE.is_match(lead) {
            return Role::Circumstance;
        }
        if after
            .trim_start_matches(['*', ' '])
            .starts_with("altogether")
        {
            return Role::Main;
        }
        if !is_result && (self.is_in_detail || CIRCUMSTANCE.is_match(lead)) {
            return Role::Circumstance;
        }
        let is_total = lead.ends_with(" total of ")
            || self.has_main && (lead.ends_with(" of ") || lead.ends_with(" to "));
        if !is_result && !is_total && COMPLEMENT.is_match(lead) {
            return Role::Complement;
        }
        Role::Main
    }
}

/// Whether the number between these is the 20 of "July 20, 1969".
pub fn is_day(lead: &str, after: &str) -> bool {
    MONTH.is_match(lead) && DAY_THEN_YEAR.is_match(after)
}

fn is_subjects_name(lead: &str, after: &str) -> bool {
    let word = lead.strip_suffix(' ').unwrap_or_default();
    let is_one_word = !word.is_empty() && word.chars().all(char::is_alphabetic);
    is_one_word && !OPENING_WORD.is_match(lead) && DATED_EVENT.is_match(after)
}

/// Whether `lead` is like the " km/h, or about " between two rates.
pub fn is_converted_rate(lead: &str) -> bool {
    lead.contains('/') && (lead.ends_with(", or ") || lead.ends_with(", or about "))
}

/// Whether a preposition governs the number that follows `lead`.
pub fn follows_preposition(lead: &str) -> bool {
    let lead = near_end(lead);
    let opens_list = ["rang", "anywhere", "one of"]
        .iter()
        .any(|word| lead.contains(word));
    !opens_list && (CIRCUMSTANCE.is_match(lead) || COMPLEMENT.is_match(lead))
}
