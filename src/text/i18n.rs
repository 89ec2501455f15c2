//! Messages for the user, from `locales/`. Text for the model is English and lives beside its use.
//!
//! The process has a language. Each session has a `Language` of its own, which its threads adopt,
//! so that `/lang` in one session leaves the others as they are.
//!
//! In a message, `%{count}` stands for an argument, and `%{count|tool|tools}` for the first form if
//! that argument is 1 and for the second otherwise.

use std::cell::RefCell;
use std::fmt::Display;
use std::sync::{Arc, PoisonError, RwLock};

/// `t!("key", name = value)`: the message in this thread's language.
macro_rules! t {
    ($key:expr $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::text::i18n::message($key, &[$((stringify!($name), &$value)),*])
    };
}
pub(crate) use t;

/// A language that several threads share, and that any of them can change.
#[derive(Clone)]
pub struct Language(Arc<RwLock<String>>);

thread_local! {
    /// `None` on a thread that speaks the process's language.
    static ADOPTED: RefCell<Option<Language>> = const { RefCell::new(None) };
}

impl Language {
    pub fn new(code: String) -> Self {
        Self(Arc::new(RwLock::new(code)))
    }

    /// Makes it the language of the calling thread.
    pub fn adopt(&self) {
        ADOPTED.set(Some(self.clone()));
    }
}

/// The code of this thread's language.
pub fn language() -> String {
    ADOPTED.with_borrow(|adopted| match adopted {
        Some(Language(code)) => code.read().unwrap_or_else(PoisonError::into_inner).clone(),
        None => rust_i18n::locale().to_string(),
    })
}

/// Changes the language that this thread has adopted, or else the process's.
pub fn set_language(language: &str) {
    ADOPTED.with_borrow(|adopted| match adopted {
        Some(Language(code)) => {
            *code.write().unwrap_or_else(PoisonError::into_inner) = language.to_owned();
        }
        None => rust_i18n::set_locale(language),
    });
}

/// Runs `work` in this language, for a thread that serves several sessions or a model.
pub fn in_language<T>(code: &str, work: impl FnOnce() -> T) -> T {
    let before = ADOPTED.replace(Some(Language::new(code.to_owned())));
    let done = work();
    ADOPTED.set(before);
    done
}

/// What `t!` stands for.
pub fn message(key: &str, arguments: &[(&str, &dyn Display)]) -> String {
    fill(&crate::_rust_i18n_translate(&language(), key), arguments)
}

/// A placeholder that has no argument stays as it is.
fn fill(template: &str, arguments: &[(&str, &dyn Display)]) -> String {
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, opened)) = rest.split_once("%{")
        && let Some((placeholder, after)) = opened.split_once('}')
    {
        filled += before;
        filled +=
            &value_of(placeholder, arguments).unwrap_or_else(|| format!("%{{{placeholder}}}"));
        rest = after;
    }
    filled + rest
}

fn value_of(placeholder: &str, arguments: &[(&str, &dyn Display)]) -> Option<String> {
    let (name, forms) = placeholder.split_once('|').unwrap_or((placeholder, ""));
    let (_, argument) = arguments.iter().find(|(given, _)| *given == name)?;
    let value = argument.to_string();
    Some(match forms.split_once('|') {
        Some((singular, _)) if value == "1" => singular.to_owned(),
        Some((_, plural)) => plural.to_owned(),
        None => value,
    })
}

/// The codes of the languages that are compiled in.
pub fn languages() -> Vec<String> {
    rust_i18n::available_locales!().iter().map(ToString::to_string).collect()
}

/// The language that a name such as `zh` or `zh_CN.UTF-8` stands for, if we have it.
pub fn language_of(locale: &str) -> Option<String> {
    let code = locale.split(|c: char| !c.is_ascii_alphabetic()).next()?;
    languages().into_iter().find(|known| known.eq_ignore_ascii_case(code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_takes_the_singular() {
        for (count, expected) in
            [("0", "0 tools"), ("1", "1 tool"), ("11", "11 tools"), ("1k", "1k tools")]
        {
            assert_eq!(fill("%{count} %{count|tool|tools}", &[("count", &count)]), expected);
        }
    }

    #[test]
    fn an_argument_stays_text() {
        assert_eq!(fill("%{a} %{b} %{c} %{", &[("a", &"%{b}"), ("b", &2)]), "%{b} 2 %{c} %{");
    }
}
