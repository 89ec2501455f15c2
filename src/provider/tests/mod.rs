//! Tests of the provider module, a file for each subject. `support` and `samples` are shared.

mod echo;
mod errors;
mod fuzzing;
mod quirks;
mod recorded;
mod samples;
mod streams;
mod support;
mod tags;
mod vendors;
