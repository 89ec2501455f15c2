//! Code search. Everything here blocks, and runs off the session's thread.
//!
//! An `Index` joins the workspace's `sources` to a `database`, which is a cache in a file of its
//! own and holds no text: a hit is read from its file. An update cuts each changed file into
//! `chunk`s, stores their `words`, and stores their `vectors` if there is an embedding model. A
//! search looks a `query` up in both, has the candidates `rank`ed, and `report`s the best.

mod chunk;
mod database;
mod query;
mod rank;
mod report;
mod search;
mod sources;
mod vectors;
mod words;

pub use report::{Updated, describe};
pub use search::Index;
