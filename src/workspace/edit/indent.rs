//! Carrying the model's indentation over into the file's.

use std::collections::BTreeMap;

const TAB: usize = 4;

/// Gives new lines the file's indentation, by comparing what the model quoted with what is there.
pub struct Reindenter<'a> {
    /// The file's indentation for each width that the model quoted.
    known: BTreeMap<usize, &'a str>,
    /// The width of one level in the model's text.
    model_step: usize,
    /// One level in the file.
    file_step: String,
}

impl<'a> Reindenter<'a> {
    /// `real` are the lines of `file` that the model quoted as `old` and replaces with `new`.
    /// Unless the match `starts_line`, its first line says nothing about indentation.
    pub fn new(
        file: &str,
        real: &[&'a str],
        old: &[&str],
        new: &[&str],
        starts_line: bool,
    ) -> Self {
        let pairs = old
            .iter()
            .zip(real)
            .skip(usize::from(!starts_line))
            .filter(|(line, _)| !line.trim().is_empty());
        let mut known = BTreeMap::new();
        for (quoted, actual) in pairs {
            known.entry(width(indent(quoted))).or_insert(indent(actual));
        }
        let tabbed = file.matches("\n\t").count();
        let spaced = file.matches("\n  ").count();
        let uses_tabs = known.values().any(|indent| indent.contains('\t')) || tabbed > spaced;
        let model_step = step(new.iter().copied()).or(step(old.iter().copied())).unwrap_or(TAB);
        let file_step = if uses_tabs {
            "\t".to_owned()
        } else {
            " ".repeat(step(file.lines()).unwrap_or(model_step))
        };
        Self { known, model_step, file_step }
    }

    /// The line, indented in relation to the nearest width that the model quoted.
    pub fn apply(&self, line: &str) -> String {
        let (own, body) = line.split_at(indent(line).len());
        if body.is_empty() {
            return line.to_owned();
        }
        let own = width(own);
        let nearest = self.known.range(..=own).next_back().or(self.known.first_key_value());
        let Some((&quoted, &actual)) = nearest else { return line.to_owned() };
        let steps = own.abs_diff(quoted) / self.model_step;
        let spaces = own.abs_diff(quoted) % self.model_step;
        if own >= quoted {
            format!("{actual}{}{}{body}", self.file_step.repeat(steps), " ".repeat(spaces))
        } else {
            let kept = actual.len().saturating_sub(steps * self.file_step.len() + spaces);
            format!("{}{body}", &actual[..kept])
        }
    }
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn width(indent: &str) -> usize {
    indent.chars().map(|c| if c == '\t' { TAB } else { 1 }).sum()
}

/// The commonest change of indentation from one line to the next.
fn step<'a>(lines: impl Iterator<Item = &'a str>) -> Option<usize> {
    let widths: Vec<usize> =
        lines.filter(|line| !line.trim().is_empty()).map(|line| width(indent(line))).collect();
    let count =
        |step: &usize| widths.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) == *step).count();
    [8, 3, 2, 4].into_iter().filter(|step| count(step) > 0).max_by_key(count)
}
