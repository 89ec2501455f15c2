//! Cutting a file into the pieces that are searched.

use std::path::Path;

use sha2::{Digest, Sha256};

use crate::config::Settings;
use crate::protocol::Chunking;
use crate::text::terms::terms;
use crate::workspace::outline::{self, Structure};

/// A run of lines that is about to be stored. Lines count from 1.
pub struct Chunk {
    pub first_line: u32,
    pub last_line: u32,
    /// What it defines, with a space after each name. An inner definition has a dot before it.
    pub names: String,
    /// The search terms of its names.
    pub name_terms: String,
    /// The search terms of its text.
    pub terms: String,
    pub digest: i64,
}

/// What the database gives back of a `Chunk`.
pub struct StoredChunk {
    /// Relative to the workspace.
    pub path: String,
    pub first_line: u32,
    pub last_line: u32,
    pub names: String,
    pub digest: i64,
}

/// Tells whether a chunk's text has changed, and is the key of its vector.
pub fn digest(text: &str) -> i64 {
    let mut start = [0; 8];
    start.copy_from_slice(&Sha256::digest(text)[..8]);
    i64::from_be_bytes(start)
}

/// The chunks of a file, without those that have no word to search for.
pub fn split(path: &Path, source: &str, settings: &Settings) -> Vec<Chunk> {
    let lines: Vec<&str> = source.lines().collect();
    let (definitions, depths) = match outline::structure(path, source) {
        Some(Structure { definitions, depths }) => (definitions, Some(depths)),
        None => (Vec::new(), None),
    };
    // A cut before a line breaks the syntax that is open there, or else a paragraph.
    let cost_of_cut = |line: usize| match &depths {
        Some(depths) if settings.search.chunking == Chunking::Syntax => depths[line],
        _ => u8::from(!lines[line - 1].trim().is_empty()),
    };
    let longest = settings.search.chunk_lines;
    let mut definitions = definitions.iter().peekable();
    let mut chunks = Vec::new();
    let mut start = 0;
    while start < lines.len() {
        let mut end = lines.len();
        if start + longest < lines.len() {
            // Of the cuts that break the least, the latest is taken.
            let cuts = (start + longest / 4..=start + longest).rev();
            end = cuts.min_by_key(|line| cost_of_cut(*line)).unwrap_or(end);
        }
        let mut names = String::new();
        while let Some(definition) = definitions.next_if(|definition| definition.line < end) {
            let dot = if definition.depth > 0 { "." } else { "" };
            names += &format!("{dot}{} ", definition.name);
        }
        let text = lines[start..end].join("\n");
        let chunk = Chunk {
            first_line: start as u32 + 1,
            last_line: end as u32,
            name_terms: terms(&names),
            names,
            terms: terms(&text),
            digest: digest(&text),
        };
        if !chunk.terms.is_empty() {
            chunks.push(chunk);
        }
        start = end;
    }
    chunks
}
