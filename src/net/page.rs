//! A page that has been fetched, and its text.

use std::{io, thread};

use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use htmd::node::Tree;
use reqwest::Url;

/// What a reader of the page does not see, or has no use for.
const SKIPPED: [&str; 8] =
    ["script", "style", "noscript", "svg", "template", "nav", "iframe", "head"];
/// The converter recurses, so it gets a stack of its own and no page that is nested more deeply.
const DEEPEST: usize = 2000;
/// The parser puts a page into `html` and `body`, and its text is one level further down.
const ADDED_LEVELS: usize = 3;
const TOO_DEEP: &str = "The page is nested too deeply to be read.";
const STACK_BYTES: usize = 64 << 20;
/// Elements that have no end tag, or are often left without one.
const UNCLOSED: &str =
    "area base br col dd dt embed hr img input li link meta option p path source td th tr wbr";

/// The answer to a request, after any redirects.
pub struct Page {
    pub url: Url,
    pub status: u16,
    /// In lower case.
    pub(super) content_type: String,
    pub(super) body: Vec<u8>,
}

impl Page {
    /// HTML as Markdown, and any other text as it is. The error is in English.
    pub fn text(&self) -> Result<String, String> {
        let start = String::from_utf8_lossy(&self.body[..self.body.len().min(1024)]).to_lowercase();
        let is_html = self.content_type.contains("html")
            || (self.content_type.is_empty() && start.contains("<html"));
        // A page whose own tags can be read as ASCII is not in UTF-16, whatever they say.
        let in_page = if is_html { charset(&start).map(Encoding::output_encoding) } else { None };
        let encoding = charset(&self.content_type).or(in_page).unwrap_or(UTF_8);
        let (text, ..) = encoding.decode(&self.body);
        if text.contains('\0') || self.content_type.contains("pdf") {
            return Err(format!("The page is not text, but {}.", self.content_type));
        }
        if is_html { markdown(&text) } else { Ok(text.into_owned()) }
    }
}

fn charset(text: &str) -> Option<&'static Encoding> {
    let (_, after) = text.split_once("charset=")?;
    let label =
        after.trim_start_matches(['"', '\'']).split(['"', '\'', ';', ' ', '>', '/']).next()?;
    Encoding::for_label(label.as_bytes())
}

fn markdown(html: &str) -> Result<String, String> {
    // Parsing takes time by the square of the depth, so a guess comes first.
    if guessed_depth(html) > DEEPEST {
        return Err(TOO_DEEP.to_owned());
    }
    let converted = thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES);
        let converting = worker.spawn_scoped(scope, || convert(html))?;
        converting.join().unwrap_or_else(|_| Err(io::Error::other("the converter failed")))
    });
    let converted = converted.map_err(|error| format!("The page cannot be read: {error}."))?;
    converted.ok_or_else(|| TOO_DEEP.to_owned())
}

/// `None` if the page is nested too deeply.
fn convert(html: &str) -> io::Result<Option<String>> {
    let converter = HtmlToMarkdown::builder().skip_tags(SKIPPED.to_vec()).build();
    let tree = converter.html_to_tree(html)?;
    if depth(&tree) > DEEPEST + ADDED_LEVELS {
        return Ok(None);
    }
    converter.convert(&tree).map(Some)
}

fn depth(tree: &Tree) -> usize {
    let mut deepest = 0;
    let mut pending = vec![(tree.root(), 0)];
    while let Some((node, depth)) = pending.pop() {
        deepest = deepest.max(depth);
        pending.extend(node.next_sibling().map(|sibling| (sibling, depth)));
        pending.extend(node.first_child().map(|child| (child, depth + 1)));
    }
    deepest
}

/// About how deeply the elements nest. An end tag counts only if it closes the latest start tag.
fn guessed_depth(html: &str) -> usize {
    let mut open: Vec<&str> = Vec::new();
    let mut deepest = 0;
    for tag in html.split('<').skip(1) {
        let after_slash = tag.trim_start_matches('/');
        let name =
            after_slash.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        if tag.starts_with('/') {
            if let Some(at) = open.iter().rev().take(10).position(|open| *open == name) {
                open.truncate(open.len() - at - 1);
            }
        } else if !name.is_empty() && !UNCLOSED.split(' ').any(|it| it.eq_ignore_ascii_case(name)) {
            open.push(name);
            deepest = deepest.max(open.len());
        }
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(content_type: &str, body: &[u8]) -> Result<String, String> {
        let url = Url::parse("http://a.test").unwrap();
        Page { url, status: 200, content_type: content_type.into(), body: body.into() }.text()
    }

    #[test]
    fn a_page_is_read_in_the_encoding_that_it_names() {
        assert_eq!(text("text/plain; charset=gbk", b"\xd6\xd0").unwrap(), "中");
        assert_eq!(text("text/html", b"<meta charset='gbk'><p>\xd6\xd0").unwrap(), "中");
    }

    #[test]
    fn a_text_that_only_mentions_an_encoding_is_not_read_in_it() {
        let page = "中文: send charset=utf-16 with it";
        assert_eq!(text("text/markdown", page.as_bytes()).unwrap(), page);
        assert_eq!(text("text/html", b"<meta charset=utf-16><p>plain").unwrap(), "plain");
    }

    #[test]
    fn an_end_tag_in_a_comment_does_not_hide_the_depth() {
        let page = "<span><!-- </span> -->".repeat(100_000);
        assert_eq!(text("text/html", page.as_bytes()).unwrap_err(), TOO_DEEP);
    }

    #[test]
    fn what_is_no_text_or_is_nested_without_end_is_refused() {
        assert!(text("image/png", b"\x89PNG\0").is_err());
        assert!(text("text/html", "<div></x>".repeat(100_000).as_bytes()).is_err());
        assert!(text("text/html", "<div>".repeat(DEEPEST).as_bytes()).is_ok());
    }
}
