//! Reasoning and calls that a model writes into its text.

use crate::protocol::Reply;
use crate::provider::tags::TagParser;

fn parse(pieces: impl Iterator<Item = impl AsRef<str>>) -> Reply {
    let mut tags = TagParser::new(vec!["read".to_owned()]);
    let mut reply = Reply::default();
    for piece in pieces {
        tags.feed(piece.as_ref(), &mut reply);
    }
    tags.finish(&mut reply);
    reply
}

#[test]
fn tags_are_found_however_the_text_is_split() {
    let call = r#"{"name": "read", "arguments": {"path": "é"}}"#;
    let fenced =
        format!("Like so:\n```\n<tool_call>{call}</tool_call>\n```\nor `<tool_call>{call}`");
    let unknown = call.replace("read", "other");
    let cut = format!("<tool_call>{}", &call[..30]);
    for (given, reasoning, text, calls) in [
        ("<think>hm</think>\n\nYes <b>.", "hm", "Yes <b>.", 0),
        ("hm\n</think>\n\nYes.", "hm\n", "Yes.", 0),
        ("It ends with </think>.", "", "It ends with </think>.", 0),
        ("<think>never closed <", "never closed <", "", 0),
        (
            &format!("Look.<tool_call>\n{call}\n</tool_call>\n<tool_call>[{call}]</tool_call>Ok"),
            "",
            "Look.Ok",
            2,
        ),
        (
            "<tool_call>\n<function=read>\n<parameter=path>\né\n</parameter>\n\
             </function>\n</tool_call>",
            "",
            "",
            1,
        ),
        (&format!("[TOOL_CALLS][{call}]"), "", "", 1),
        (call, "", "", 1),
        (&format!("[\n  {{\n    {}\n]", &call[1..]), "", "", 1),
        ("[ ] done", "", "[ ] done", 0),
        (&unknown, "", &unknown, 0),
        (&cut, "", &cut, 0),
        (&fenced, "", &fenced, 0),
    ] {
        let letters: Vec<char> = given.chars().collect();
        for size in [1, 3, 1000] {
            let reply = parse(letters.chunks(size).map(String::from_iter));
            assert_eq!(reply.reasoning, reasoning, "{given}");
            assert_eq!(reply.text, text, "{given}");
            assert_eq!(reply.calls.len(), calls, "{given}");
            for call in reply.calls {
                assert_eq!(call.name, "read");
                assert_eq!(call.object()["path"], "é");
            }
        }
    }
}

#[test]
fn survives_fuzzing() {
    let seeds = [
        "<think>a</think>b\n```\n<tool_call>[{\"name\": \"read\", \"arguments\": {}}]</tool_call>",
        "<function=read><parameter=a>b</parameter></function>",
    ];
    crate::text::fuzz::run(&seeds, |text| {
        parse(text.split_inclusive(['<', 'o']));
    });
}
