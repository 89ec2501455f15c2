//! Questions with typed answers, so that no asker matches on keys.

use crate::protocol::{Answer, Choice, Question, QuestionKind};

/// A question, and the value that each of its choices stands for.
pub struct Dialog<T> {
    pub question: Question,
    values: Vec<T>,
}

/// The choice that the user made, and what came with it.
#[derive(Debug, PartialEq)]
pub struct Chosen<T> {
    pub choice: T,
    /// The highlighted row, or the ticked ones.
    pub rows: Vec<usize>,
    /// What the user typed or edited.
    pub text: String,
}

impl<T> Dialog<T> {
    pub fn new(kind: QuestionKind, question: Question) -> Self {
        Self { question: Question { kind, ..question }, values: Vec::new() }
    }

    pub fn offer(&mut self, value: T, choice: Choice) {
        self.values.push(value);
        self.question.choices.push(choice);
    }

    /// What an answer means. `None` for a dismissal, and for a key that was not offered.
    pub fn read(mut self, answer: Answer) -> Option<Chosen<T>> {
        let key = answer.key?;
        let at = self.question.choices.iter().position(|choice| choice.key == key)?;
        Some(Chosen { choice: self.values.swap_remove(at), rows: answer.rows, text: answer.text })
    }
}

impl<T> Chosen<T> {
    /// The highlighted row, or else the first.
    pub fn row(&self) -> usize {
        self.rows.first().copied().unwrap_or(0)
    }

    /// The highlighted one of the things that the rows stood for.
    pub fn pick<'a, Thing>(&self, things: &'a [Thing]) -> Option<&'a Thing> {
        things.get(*self.rows.first()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Role;

    #[test]
    fn only_a_key_that_was_offered_means_anything() {
        for (answer, expected) in [
            (Answer::key('y'), Some(true)),
            (Answer::key('n'), Some(false)),
            (Answer::key('a'), None),
            (Answer::default(), None),
        ] {
            let mut dialog = Dialog::new(QuestionKind::Confirm, Question::default());
            dialog.offer(true, Choice::new('y', Role::Accept, String::new()));
            dialog.offer(false, Choice::new('n', Role::Reject, String::new()));
            assert_eq!(dialog.read(answer).map(|chosen| chosen.choice), expected);
        }
    }
}
