//! Text in which `*` stands for anything.

/// Literal pieces, with anything between them.
#[derive(Clone, Debug)]
pub(super) struct Wildcard(pub Vec<String>);

impl Wildcard {
    /// Every `*` in the text stands for anything.
    pub fn parse(text: &str) -> Self {
        Self(text.split('*').map(str::to_owned).collect())
    }

    pub fn any() -> Self {
        Self(vec![String::new(); 2])
    }

    pub fn is_any(&self) -> bool {
        self.0.len() > 1 && self.0.iter().all(String::is_empty)
    }

    pub fn matches(&self, text: &str) -> bool {
        match &self.0[..] {
            [first, middle @ .., last] => {
                let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
                middle
                    .iter()
                    .fold(inner, |rest, piece| rest?.split_once(piece).map(|(_, after)| after))
                    .is_some()
            }
            only => only.concat() == text,
        }
    }
}

/// Quotes and backslashes work as in a shell, so a quoted `*` is only itself.
pub(super) fn split_words(pattern: &str) -> Option<Vec<Wildcard>> {
    let mut words = Vec::new();
    let mut pieces: Vec<String> = Vec::new();
    let mut quote = None;
    let mut characters = pattern.chars().chain([' ']);
    while let Some(c) = characters.next() {
        if quote.is_none() && c.is_whitespace() {
            if !pieces.is_empty() {
                words.push(Wildcard(std::mem::take(&mut pieces)));
            }
            continue;
        }
        if pieces.is_empty() {
            pieces.push(String::new());
        }
        match (quote, c) {
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, '*') => pieces.push(String::new()),
            (None, '\\') => pieces.last_mut()?.push(characters.next()?),
            // Each command of a line is matched by itself, so such a rule could never apply.
            (None, '|' | '&' | ';') => return None,
            _ => pieces.last_mut()?.push(c),
        }
    }
    pieces.is_empty().then_some(words)
}
