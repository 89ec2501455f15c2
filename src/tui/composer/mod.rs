//! The text being typed.
//!
//! `bindings` says which `Action` a key stands for, a `Composer` carries it out on its text, and a
//! `Layout` is that text cut into rows.

mod bindings;
mod editing;
mod layout;
mod pictures;
#[cfg(test)]
mod tests;

pub use editing::Composer;
