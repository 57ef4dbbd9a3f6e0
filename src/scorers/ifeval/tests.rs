//! Replies that follow and break each kind of instruction.

use serde_json::{Value, json};

use super::{Mark, check, score, sentences, words};

fn answer(id: &str, arguments: Value) -> Value {
    json!({"instructions": [id], "arguments": [arguments]})
}

#[track_caller]
fn assert_verdicts(id: &str, arguments: Value, passing: &[&str], failing: &[&str]) {
    let answer = answer(id, arguments);
    assert_eq!(check(&answer), Ok(()));
    for reply in passing {
        let mark = score(reply, &answer);
        assert!(mark.passed, "{id} fails {reply:?}: {:?}", mark.reason);
    }
    for reply in failing {
        assert_eq!(
            score(reply, &answer).score,
            Some(0.0),
            "{id} passes {reply:?}"
        );
    }
}

#[test]
fn case_is_checked_with_the_language() {
    assert_verdicts(
        "change_case:english_capital",
        json!({}),
        &["THE FERRY LEAVES AT 9.", "ZENITH LABS"],
        &[
            "THE FERRY LEAVES At 9.",
            "1234",
            "DAS SCHIFF IST NICHT IM HAFEN.",
        ],
    );
    assert_verdicts(
        "change_case:english_lowercase",
        json!({}),
        &["the ferry leaves at 9.", "quiet pond"],
        &[
            "may I board?",
            "?!",
            "el barco sale por la mañana",
            &"kapal berangkat pagi ".repeat(9),
        ],
    );
    assert_verdicts(
        "change_case:capital_word_frequency",
        json!({"capital_relation": "less than", "capital_frequency": 2}),
        &["A WELL-made Hat", "one BIG-TOP tent"],
        &["I said NO", "DON'T go"],
    );
}

#[test]
fn keywords_match_inside_words_and_forbidden_words_do_not() {
    assert_verdicts(
        "keywords:existence",
        json!({"keywords": ["oar", "C++"]}),
        &["Boards and c++"],
        &["An oar and C"],
    );
    assert_verdicts(
        "keywords:forbidden_words",
        json!({"forbidden_words": ["oar", "sea"]}),
        &["Boards, oars and seaé", "sea_level"],
        &["An OAR.", "the sea's edge"],
    );
    assert_verdicts(
        "keywords:frequency",
        json!({"keyword": "oar", "relation": "at least", "frequency": 2}),
        &["Oar on board"],
        &["One oar"],
    );
    assert_verdicts(
        "keywords:letter_frequency",
        json!({"letter": "Z", "let_relation": "less than", "let_frequency": 2}),
        &["Zoo"],
        &["Zigzag"],
    );
    assert_verdicts(
        "keywords:letter_frequency",
        json!({"letter": "#", "let_relation": "at least", "let_frequency": 2}),
        &["#1 #2"],
        &["#1 and many letters"],
    );
}

#[test]
fn lengths_are_counted() {
    assert_verdicts(
        "length_constraints:number_words",
        json!({"relation": "at least", "num_words": 3}),
        &["don't go", "été à 9"],
        &["two - words"],
    );
    assert_verdicts(
        "length_constraints:number_sentences",
        json!({"relation": "less than", "num_sentences": 2}),
        &["Dr. Lee is in."],
        &["Come in. Sit"],
    );
    assert_verdicts(
        "length_constraints:number_paragraphs",
        json!({"num_paragraphs": 2}),
        &["a\n***\nb", "***\na *** b\n***"],
        &["a\n\nb", "a *** b *** c", "a *** *** b"],
    );
    assert_verdicts(
        "length_constraints:nth_paragraph_first_word",
        json!({"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "Tide"}),
        &["a\n\nTide, then", "a\n\n\"tide's out\"\n\n"],
        &[
            "a\nTide",
            "a\n\nTides",
            "a\n\n**Tide**",
            "a\n\n\n\nTide",
            "a\n\nTide\n\nc",
        ],
    );
}

#[test]
fn markup_is_counted() {
    assert_verdicts(
        "detectable_format:number_bullet_lists",
        json!({"num_bullets": 2}),
        &["**List**\n* a\n  - b", "* a\n---"],
        &["* a", "- a\n- b\n- c", "1. a\n2. b"],
    );
    assert_verdicts(
        "detectable_format:number_highlighted_sections",
        json!({"num_highlights": 2}),
        &["*a* and **b**"],
        &["**a**", "*a* and * *", "*a* *b\nc*"],
    );
    assert_verdicts(
        "detectable_format:multiple_sections",
        json!({"section_spliter": "Part", "num_sections": 2}),
        &["Part 1 a **Part2** b"],
        &["Part 1 PART 2", "Part I Part II"],
    );
    assert_verdicts(
        "detectable_content:number_placeholders",
        json!({"num_placeholders": 2}),
        &["[name] of []"],
        &["[[name]]", "[a] [b\nc]"],
    );
}

#[test]
fn required_forms_are_found() {
    assert_verdicts(
        "detectable_format:title",
        json!({}),
        &["Read <<Low Tide>> now"],
        &["<Tide>", "<< >>", "<<Low\nTide>>"],
    );
    assert_verdicts(
        "detectable_format:json_format",
        json!({}),
        &[
            "```json\n{\"a\": [1]}\n```",
            " \"text\" ",
            "[NaN, -Infinity, 1e999]",
        ],
        &[
            "Here: {}",
            "{\"a\": 1,}",
            "{'a': 1}",
            "{} {}",
            "\"a\nb\"",
            "```",
        ],
    );
    assert_verdicts(
        "detectable_format:constrained_response",
        json!({}),
        &["Well. My answer is maybe."],
        &["My answer is yes", "my answer is no."],
    );
    for (marker, passing, failing) in [
        ("P.S.", "Bye\np. s. Write", "PS: Write"),
        ("P.P.S", "P.P.S. Hi", "P.S. Hi"),
        ("NB", "nb: hi", "N.B."),
    ] {
        let arguments = json!({"postscript_marker": marker});
        assert_verdicts(
            "detectable_content:postscript",
            arguments,
            &[passing],
            &[failing],
        );
    }
    assert_verdicts("punctuation:no_comma", json!({}), &["a; b，c"], &["1,000"]);
}

#[test]
fn starts_and_ends_are_checked() {
    assert_verdicts(
        "startend:quotation",
        json!({}),
        &[" \"a\"\n"],
        &["\"", "\"a\".", "“a”"],
    );
    assert_verdicts(
        "startend:end_checker",
        json!({"end_phrase": "Safe travels. "}),
        &["\"Bye. safe travels.\"\n"],
        &["Safe travels", "Safe travels. Bye"],
    );
    assert_verdicts(
        "combination:repeat_prompt",
        json!({"prompt_to_repeat": "Name a fish."}),
        &["\nname a fish. Cod"],
        &["Sure! Name a fish. Cod"],
    );
    assert_verdicts(
        "combination:two_responses",
        json!({}),
        &["a\n******\nb", "******a******b******"],
        &[
            "a *** b",
            "a ****** a",
            "a ****** ****** b",
            "a ****** b ****** c",
        ],
    );
}

#[test]
fn a_text_passes_for_its_own_language_only() {
    let texts = [
        ("ar", "ذهبت إلى السوق في الصباح"),
        ("bg", "Днес времето е хубаво и ще се разходим"),
        ("bn", "আজ আকাশ পরিষ্কার"),
        ("de", "Der Zug ist heute nicht pünktlich"),
        ("en", "The train from São Paulo is late"),
        ("es", "El tren llega tarde por la mañana"),
        ("fa", "امروز هوا خوب است"),
        ("fi", "Juna on tänään myöhässä"),
        ("fr", "Le train est en retard ce matin"),
        ("gu", "આજે હવામાન સારું છે"),
        ("he", "הרכבת מאחרת היום"),
        ("hi", "आज मौसम अच्छा है"),
        ("it", "Il treno è in ritardo anche oggi"),
        ("ja", "今日は電車が遅れています"),
        ("kn", "ಇಂದು ಮಳೆ ಇದೆ"),
        ("ko", "오늘 KTX 기차가 늦어요"),
        ("ml", "ഇന്ന് മഴയുണ്ട്"),
        ("mr", "आज हवामान छान आहे"),
        ("ne", "आज मौसम राम्रो छ"),
        ("pa", "ਅੱਜ ਮੌਸਮ ਚੰਗਾ ਹੈ"),
        ("pl", "Pociąg się dziś spóźnia"),
        ("pt", "O trem não chegou de manhã"),
        ("ru", "Сегодня поезд был очень быстрый"),
        ("sw", "Treni imechelewa kwa sababu ya mvua"),
        ("ta", "இன்று மழை பெய்கிறது"),
        ("te", "ఈ రోజు వర్షం పడుతోంది"),
        ("th", "วันนี้อากาศดี"),
        ("uk", "Сьогодні потяг запізнюється"),
        ("ur", "آج موسم اچھا ہے"),
        ("vi", "Hôm nay tàu của tôi đến muộn"),
    ];
    for (code, text) in texts {
        let mut others = vec!["今天火车晚点了", "Το τρένο άργησε"];
        others.extend(
            texts
                .iter()
                .map(|(_, other)| other)
                .filter(|other| **other != text),
        );
        let arguments = json!({"language": code});
        assert_verdicts(
            "language:response_language",
            arguments,
            &[text, "42"],
            &others,
        );
    }
}

#[test]
fn sentences_are_counted_as_punkt_counts_them() {
    for (text, count) in [
        ("No end mark\n\nat all", 1),
        ("One. two! Three?! Four", 4),
        ("She said \"Go.\" (He went.)", 2),
        ("**Stop.** Now.", 2),
        ("It is 3.5 km to example.org now.", 1),
        ("Mr. Okafor left the U.S. in May.", 1),
        ("We met at 5 p.m. The hall was full.", 2),
        ("Bring tools, e.g. a saw.", 2),
        ("Wait... what? Well... It works.", 3),
        ("1. Mix it.\n2. Bake it.", 4),
        ("1. mix it\n2. bake it", 1),
        ("Susan B. Anthony spoke.", 1),
        ("Plan\nA. Budget\nB. Schedule", 3),
        ("{\"a\": \"Done.\"\n}", 2),
    ] {
        assert_eq!(sentences::count(text), count, "{text}");
    }
}

#[test]
fn capital_words_are_split_as_in_the_treebank() {
    for (text, count) in [
        ("I'm at NASA's lab", 2),
        ("IT'S LATE.", 3),
        ("YOU CANNOT", 3),
        ("**RED**,GREEN--BLUE", 3),
        ("U.S. AND/OR B2B", 3),
        ("42 McCoy", 0),
    ] {
        assert_eq!(words::count_capital(text), count, "{text}");
    }
}

#[test]
fn the_mark_has_the_share_followed_and_what_was_found() {
    let answer = json!({
        "instructions": ["length_constraints:number_words", "punctuation:no_comma"],
        "arguments": [{"relation": "at least", "num_words": 300.0, "keyword": null}, null],
    });
    let expected = Mark {
        score: Some(0.5),
        ..Mark::of(false, "1 of 2 followed")
    };

    assert_eq!(
        score("Too short", &answer),
        expected.because("number_words: 2, wanted at least 300")
    );
    assert_eq!(score(" \n", &answer), Mark::no_answer());
}

#[test]
fn a_bad_answer_is_named_and_passes_nothing() {
    let words = "length_constraints:number_words";
    let nth = "length_constraints:nth_paragraph_first_word";
    for (answer, message) in [
        (json!("text"), "`instructions` must be a list"),
        (json!({"instructions": []}), "`arguments` must be a list"),
        (json!({"instructions": [], "arguments": []}), "is empty"),
        (
            json!({"instructions": [words], "arguments": []}),
            "differ in length: 1 and 0",
        ),
        (
            json!({"instructions": [7], "arguments": [{}]}),
            "7 is not an instruction id",
        ),
        (
            answer("style:rhyme", json!({})),
            "`style:rhyme`: IFEval has no such",
        ),
        (
            answer(words, json!({"num_words": null})),
            "`num_words` is missing",
        ),
        (
            answer(words, json!({"num_words": 2.5})),
            "a whole number, not 2.5",
        ),
        (
            answer(words, json!({"num_words": -1})),
            "a whole number, not -1",
        ),
        (
            answer(words, json!({"num_words": 2, "relation": "over"})),
            "not \"over\"",
        ),
        (
            answer(nth, json!({"num_paragraphs": 2, "nth_paragraph": 0})),
            "from 1 to 2, not 0",
        ),
        (
            answer("keywords:existence", json!({"keywords": [" "]})),
            "a list of words",
        ),
        (
            answer("keywords:letter_frequency", json!({"letter": "ab"})),
            "one character",
        ),
        (
            answer("language:response_language", json!({"language": "xx"})),
            "one of ar, bg",
        ),
    ] {
        let error = check(&answer).err().unwrap_or_default();
        assert!(error.contains(message), "{answer}: {error}");
        assert_eq!(score("A reply", &answer), Mark::no_answer().because(error));
    }
}
