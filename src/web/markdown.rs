//! Markdown as a tree for the page to build. Tags and attributes come from here alone, never from
//! the text.

use std::collections::BTreeMap;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag};
use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};

use crate::text::highlight::{Highlighter, Token};
use crate::text::markdown::{OPTIONS, language, parse};

/// Elements that nest deeper give only their text.
const DEEPEST: usize = 40;
/// An open block is rendered again at every frame, so a long one waits for its colours.
const LONGEST_UNFINISHED: usize = 6000;

/// A part of the tree. In JSON, text is a string and an element is `[tag, attributes, children…]`.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

/// An HTML element.
#[derive(Clone)]
pub struct Element {
    tag: &'static str,
    attributes: BTreeMap<&'static str, String>,
    children: Vec<Node>,
}

impl Element {
    pub fn new(tag: &'static str) -> Self {
        Self { tag, attributes: BTreeMap::new(), children: Vec::new() }
    }

    pub fn with(mut self, attribute: &'static str, value: &str) -> Self {
        self.attributes.insert(attribute, value.to_owned());
        self
    }

    pub fn around(mut self, child: Node) -> Node {
        self.children.push(child);
        Node::Element(self)
    }
}

impl Serialize for Element {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(2 + self.children.len()))?;
        list.serialize_element(self.tag)?;
        list.serialize_element(&self.attributes)?;
        for child in &self.children {
            list.serialize_element(child)?;
        }
        list.end()
    }
}

/// Where the last block starts. Its last line may yet turn out to belong to the one before.
pub fn last_block(source: &str) -> usize {
    let whole_lines = &source[..source.rfind('\n').unwrap_or(0)];
    let mut depth = 0;
    let mut start = 0;
    for (event, range) in Parser::new_ext(whole_lines, OPTIONS).into_offset_iter() {
        if depth == 0 {
            start = source[..range.start].rfind('\n').map_or(0, |end| end + 1);
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    start
}

pub fn render(source: &str) -> Vec<Node> {
    Builder { colours_code: true, ..Builder::default() }.build(source)
}

pub fn render_unfinished(source: &str) -> Vec<Node> {
    Builder { colours_code: source.len() <= LONGEST_UNFINISHED, ..Builder::default() }.build(source)
}

/// Makes a tree of the parser's events.
#[derive(Default)]
struct Builder {
    colours_code: bool,
    blocks: Vec<Node>,
    /// The elements that have started and not ended, the innermost last.
    open: Vec<Element>,
    /// How many more have started that are too deep.
    too_deep: usize,
    /// Set inside a block of code that is coloured.
    highlighter: Option<Highlighter>,
}

impl Builder {
    fn build(mut self, source: &str) -> Vec<Node> {
        parse(source, |event| self.take(event));
        self.blocks
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Start(_) if self.open.len() >= DEEPEST => self.too_deep += 1,
            Event::End(_) if self.too_deep > 0 => self.too_deep -= 1,
            Event::Start(tag) => {
                if let Tag::CodeBlock(CodeBlockKind::Fenced(info)) = &tag
                    && self.colours_code
                {
                    self.highlighter = Some(Highlighter::new(language(info)));
                }
                self.open.push(element(&tag));
            }
            Event::End(_) => {
                self.highlighter = None;
                if let Some(finished) = self.open.pop() {
                    self.add(Node::Element(finished));
                }
            }
            Event::Text(source) => match &mut self.highlighter {
                Some(highlighter) => {
                    for node in coloured(highlighter, &source) {
                        self.add(node);
                    }
                }
                None => self.add(text(&source)),
            },
            Event::Code(code) => self.add(Element::new("code").around(text(&code))),
            Event::Html(markup) | Event::InlineHtml(markup) => self.add(text(&markup)),
            Event::SoftBreak | Event::HardBreak => self.add(Node::Element(Element::new("br"))),
            Event::Rule => self.add(Node::Element(Element::new("hr"))),
            Event::TaskListMarker(done) => self.add(text(if done { "☑ " } else { "☐ " })),
            _ => {}
        }
    }

    fn add(&mut self, node: Node) {
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.blocks.push(node),
        }
    }
}

fn text(text: &str) -> Node {
    Node::Text(text.to_owned())
}

fn coloured(highlighter: &mut Highlighter, code: &str) -> Vec<Node> {
    let mut nodes = Vec::new();
    for line in code.lines() {
        for (token, piece) in highlighter.line(line) {
            let piece = Node::Text(piece.to_string());
            if matches!(token, Token::Plain) {
                nodes.push(piece);
            } else {
                let class = format!("{token:?}").to_lowercase();
                nodes.push(Element::new("span").with("class", &class).around(piece));
            }
        }
        nodes.push(text("\n"));
    }
    nodes
}

fn element(tag: &Tag) -> Element {
    match tag {
        // An image is only ever a link: loading it would tell its host whatever the address holds.
        Tag::Link { dest_url: address, .. } | Tag::Image { dest_url: address, .. }
            if address.starts_with("https://") || address.starts_with("http://") =>
        {
            let link = Element::new("a").with("href", address).with("title", address);
            link.with("target", "_blank").with("rel", "noreferrer")
        }
        Tag::Heading { level: HeadingLevel::H1, .. } => Element::new("h2"),
        Tag::Heading { level: HeadingLevel::H2, .. } => Element::new("h3"),
        Tag::Heading { .. } => Element::new("h4"),
        Tag::Paragraph => Element::new("p"),
        Tag::BlockQuote(_) => Element::new("blockquote"),
        Tag::CodeBlock(_) | Tag::HtmlBlock => Element::new("pre"),
        Tag::List(Some(first)) => Element::new("ol").with("start", &first.to_string()),
        Tag::List(None) => Element::new("ul"),
        Tag::Item => Element::new("li"),
        Tag::Table(_) => Element::new("table"),
        Tag::TableHead => Element::new("tr").with("class", "head"),
        Tag::TableRow => Element::new("tr"),
        Tag::TableCell => Element::new("td"),
        Tag::Emphasis => Element::new("em"),
        Tag::Strong => Element::new("strong"),
        Tag::Strikethrough => Element::new("del"),
        _ => Element::new("span"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
            &[concat!(
                "# T\n\n|a|中|\n|-|:-:|\n|`b`|**c**|\n\n",
                "1. [x] [l](http://h)\n   > q\n\n```rs\nlet a;\n```\n",
            )],
            |text| _ = render(&text[last_block(text)..]),
        );
    }
}
