//! Messages for the user, from `locales/`. Text for the model is English and lives beside its use.

use std::fmt::Display;

/// `t!("key", name = value)`: the message in the current language.
macro_rules! t {
    ($key:expr $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::text::i18n::message($key, &[$((stringify!($name), &$value)),*])
    };
}
pub(crate) use t;

pub fn message(key: &str, arguments: &[(&str, &dyn Display)]) -> String {
    let template = crate::_rust_i18n_translate(&rust_i18n::locale(), key);
    let (names, values): (Vec<&str>, Vec<String>) =
        arguments.iter().map(|(name, value)| (*name, value.to_string())).unzip();
    rust_i18n::replace_patterns(&template, &names, &values)
}

pub fn languages() -> Vec<String> {
    rust_i18n::available_locales!().iter().map(ToString::to_string).collect()
}

/// The language that a name such as `zh` or `zh_CN.UTF-8` stands for, if we have it.
pub fn language_of(locale: &str) -> Option<String> {
    let code = locale.split(|c: char| !c.is_ascii_alphabetic()).next()?;
    languages().into_iter().find(|known| known.eq_ignore_ascii_case(code))
}

pub fn language() -> String {
    rust_i18n::locale().to_string()
}

pub fn set_language(language: &str) {
    rust_i18n::set_locale(language);
}
