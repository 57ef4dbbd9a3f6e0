//! The headers by which a column's part in an item is known.

use super::survey::Column;

/// Each list has its likeliest header first.
pub struct Headers {
    whole: &'static str,
    /// Words that tell it within a longer header.
    words: &'static str,
}

pub const QUESTION: Headers = Headers {
    whole: "question prompt problem query instruction questions q frage pregunta pergunta domanda \
        vraag pytanie вопрос 问题 質問",
    words: "question prompt problem query",
};
/// A text to work on. It is the question only where the table has no other.
pub const TEXT: Headers = Headers {
    whole: "input text task sentence message utterance review",
    words: "",
};
pub const CONTEXT: Headers = Headers {
    whole: "context passage document article paragraph story background input text",
    words: "context passage",
};
/// Beside one of these, a column that is called `answer` may hold some model's.
pub const RIGHT_ANSWER: Headers = Headers {
    whole: "expected expected_answer correct_answer right_answer gold_answer reference_answer \
        final_answer expected_output ground_truth gold answer_key answerkey",
    words: "",
};
pub const ANSWER: Headers = Headers {
    whole: "answer answers target targets ideal label correct solution antwort respuesta resposta \
        réponse risposta antwoord odpowiedź ответ 答案 回答",
    words: "answer expected correct gold truth",
};
/// It is the answer only where the table has no other.
pub const OUTPUT: Headers = Headers {
    whole: "output completion result response reference a",
    words: "",
};
pub const ID: Headers = Headers {
    whole: "id uid uuid qid key no nr number index idx",
    words: "id",
};
pub const GROUP: Headers = Headers {
    whole: "group topic category subject domain section type difficulty level",
    words: "topic category subject",
};
pub const MESSAGES: Headers = Headers {
    whole: "messages conversation conversations",
    words: "",
};
pub const TOOLS: Headers = Headers {
    whole: "tools functions",
    words: "",
};
pub const SYSTEM: Headers = Headers {
    whole: "system system_prompt system_message",
    words: "",
};
pub const OPTIONS: Headers = Headers {
    whole: "options choices answer_choices answer_options endings",
    words: "",
};
pub const REMARK: Headers = Headers {
    whole: "notes note comment comments source author date url explanation",
    words: "",
};

/// With one of these in its header, a column says something about a question or an answer, and
/// does not hold it.
const QUALIFIERS: &str = "id no nr num number type kind format category topic subject source \
    length tokens count date author notes model wrong incorrect is";

impl Headers {
    pub fn fit(&self, column: &Column) -> bool {
        self.whole.split(' ').any(|header| header == column.header)
    }

    fn has_word_of(&self, column: &Column) -> bool {
        let mut has_word = false;
        for word in column.header.split('_').filter(|word| !word.is_empty()) {
            if self.words.split(' ').any(|own| own == word) {
                has_word = true;
            } else if QUALIFIERS.split(' ').any(|qualifier| qualifier == word) {
                return false;
            }
        }
        has_word
    }
}

/// The columns that have no part yet.
pub struct Unclaimed<'a>(pub Vec<&'a Column>);

impl<'a> Unclaimed<'a> {
    pub fn claim(&mut self, column: &'a Column) -> &'a Column {
        self.0.retain(|other| other.name != column.name);
        column
    }

    /// The column with the likeliest whole header, or else the only one with a telling word.
    pub fn take_if(
        &mut self,
        headers: &Headers,
        is_fit: impl Fn(&Column) -> bool,
    ) -> Option<&'a Column> {
        let mut columns = self.0.clone();
        columns.retain(|column| is_fit(column));
        for header in headers.whole.split(' ') {
            if let Some(column) = columns.iter().find(|column| column.header == header) {
                return Some(self.claim(column));
            }
        }

        columns.retain(|column| headers.has_word_of(column));
        let [only] = columns[..] else { return None };
        Some(self.claim(only))
    }

    pub fn take(&mut self, headers: &Headers) -> Option<&'a Column> {
        self.take_if(headers, |column| column.distinct() > 0)
    }
}
