//! Markdown as a tree for the page to build: a string is text, and `[tag, attributes, children…]`
//! is an element. Tags and attributes come from here alone, never from the text.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde_json::{Value, json};

use crate::text::highlight::{Highlighter, Token};
use crate::text::markdown::{OPTIONS, language, parse};

const DEEPEST: usize = 40;
/// An open block is rendered again at every frame, so a long one waits for its colours.
const LONGEST_UNFINISHED: usize = 6000;

/// Where the last block starts. Its last line may yet turn out to belong to the one before.
pub fn last_block(source: &str) -> usize {
    let (mut depth, mut start, whole_lines) = (0, 0, &source[..source.rfind('\n').unwrap_or(0)]);
    for (event, range) in Parser::new_ext(whole_lines, OPTIONS).into_offset_iter() {
        start = if depth == 0 {
            source[..range.start].rfind('\n').map_or(0, |end| end + 1)
        } else {
            start
        };
        depth +=
            i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    start
}

pub fn render(source: &str) -> Vec<Value> {
    tree(source, true)
}

pub fn render_unfinished(source: &str) -> Vec<Value> {
    tree(source, source.len() <= LONGEST_UNFINISHED)
}

fn tree(source: &str, coloured: bool) -> Vec<Value> {
    let (mut open, mut children, mut skipped): (Vec<Vec<Value>>, Vec<Value>, usize) =
        Default::default();
    let mut code: Option<Highlighter> = None;
    parse(source, |event| match event {
        Event::Start(_) if open.len() >= DEEPEST => skipped += 1,
        Event::End(_) if skipped > 0 => skipped -= 1,
        Event::Start(tag) => {
            if let Tag::CodeBlock(CodeBlockKind::Fenced(info)) = &tag
                && coloured
            {
                code = Some(Highlighter::new(language(info)));
            }
            open.push(std::mem::replace(&mut children, element(&tag).into()));
        }
        Event::End(_) => {
            let finished = std::mem::replace(&mut children, open.pop().unwrap_or_default());
            children.push(finished.into());
            code = None;
        }
        Event::Text(text) => match &mut code {
            Some(highlighter) => text
                .lines()
                .for_each(|line| children.extend(tokens(highlighter, line).chain([json!("\n")]))),
            None => children.push(json!(&*text)),
        },
        Event::Code(text) => children.push(json!(["code", {}, &*text])),
        Event::Html(text) | Event::InlineHtml(text) => children.push(json!(&*text)),
        Event::SoftBreak | Event::HardBreak => children.push(json!(["br", {}])),
        Event::Rule => children.push(json!(["hr", {}])),
        Event::TaskListMarker(done) => children.push(json!(if done { "☑ " } else { "☐ " })),
        _ => {}
    });
    children
}

fn tokens(highlighter: &mut Highlighter, line: &str) -> impl Iterator<Item = Value> {
    highlighter.line(line).into_iter().map(|(token, text)| match token {
        Token::Plain => json!(text),
        token => json!(["span", {"class": format!("{token:?}").to_lowercase()}, text]),
    })
}

fn element(tag: &Tag) -> [Value; 2] {
    let name = match tag {
        // An image is only ever a link: loading it would tell its host whatever the address holds.
        Tag::Link { dest_url: address, .. } | Tag::Image { dest_url: address, .. }
            if address.starts_with("https://") || address.starts_with("http://") =>
        {
            return [
                json!("a"),
                json!({"href": &**address, "title": &**address, "target": "_blank", "rel": "noreferrer"}),
            ];
        }
        Tag::List(Some(first)) => return [json!("ol"), json!({"start": first.to_string()})],
        Tag::TableHead => return [json!("tr"), json!({"class": "head"})],
        Tag::Heading { level, .. } => ["h2", "h3", "h4"][(*level as usize - 1).min(2)],
        Tag::Paragraph => "p",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    [json!(name), json!({})]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text_and_only_web_addresses_become_links() {
        let tree = json!(render(
            "<script>x</script>\n\n[a](javascript:x) ![b](https://h/i.png) <img src=x>"
        ))
        .to_string();
        assert!(
            tree.contains(r#""<script>x</script>"#)
                && tree.contains(r#"["a",{"href":"https://h/i.png""#),
            "{tree}"
        );
        assert!(!tree.contains("javascript") && !tree.contains(r#"["img""#), "{tree}");
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(
            &[
                "# T\n\n|a|中|\n|-|:-:|\n|`b`|**c**|\n\n1. [x] [l](http://h)\n   > q\n\n```rs\nlet a;\n```\n",
            ],
            |text| _ = render(&text[last_block(text)..]),
        );
    }
}
