//! The settings of code search and memory.

use super::{Layers, Model, Role};
use crate::protocol::{Chunking, Extractor, Label, MemoryWrite, Result, Word};

#[derive(Clone, Debug)]
pub struct SearchSettings {
    pub embedding: Option<Model>,
    pub chunking: Chunking,
    pub chunk_lines: usize,
}

#[derive(Clone, Debug)]
pub struct MemorySettings {
    pub retrieves: bool,
    /// Tokens for one turn.
    pub budget: u64,
    pub write: MemoryWrite,
    pub extractor: Extractor,
    pub labels: Vec<Label>,
}

impl SearchSettings {
    pub(super) fn resolve(layers: &Layers) -> Result<Self> {
        Ok(Self {
            embedding: Model::resolve(layers, Role::Embedding)?,
            chunking: layers.word("ELPIS_CHUNKING")?.unwrap_or_default(),
            chunk_lines: layers
                .count("ELPIS_CHUNK_LINES")?
                .map_or(60, |lines| lines.clamp(4, 1000) as usize),
        })
    }
}

impl MemorySettings {
    pub(super) fn resolve(layers: &Layers) -> Result<Self> {
        let labels = |list: &str| {
            list.split([',', ' ', '，'])
                .filter(|word| !word.is_empty())
                .map(Label::from_word)
                .collect()
        };
        let labels = layers.parsed("ELPIS_MEMORY_LABELS", || Label::words().join(", "), labels)?;
        Ok(Self {
            retrieves: layers.switch("ELPIS_MEMORY")?.unwrap_or(true),
            budget: layers.count("ELPIS_MEMORY_BUDGET")?.unwrap_or(600),
            write: layers.safety("ELPIS_MEMORY_WRITE")?,
            extractor: layers.word("ELPIS_MEMORY_EXTRACTOR")?.unwrap_or_default(),
            labels: labels.unwrap_or_else(|| Label::ALL.iter().map(|(label, _)| *label).collect()),
        })
    }
}
