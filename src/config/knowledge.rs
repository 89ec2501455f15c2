//! The settings of code search and memory.

use super::layers::Layers;
use super::model::Model;
use super::role::Role;
use crate::protocol::{Chunking, Extractor, Label, MemoryWrite, Result, Word};

const DEFAULT_CHUNK_LINES: u64 = 60;
const DEFAULT_MEMORY_TOKENS: u64 = 600;

/// How the code is indexed.
#[derive(Clone, Debug)]
pub struct SearchSettings {
    /// Without one, search goes by words alone.
    pub embedding: Option<Model>,
    pub chunking: Chunking,
    pub chunk_lines: usize,
}

/// How memories are written and recalled.
#[derive(Clone, Debug)]
pub struct MemorySettings {
    /// Whether memories are put before the model.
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
                .unwrap_or(DEFAULT_CHUNK_LINES)
                .clamp(4, 1000) as usize,
        })
    }
}

impl MemorySettings {
    pub(super) fn resolve(layers: &Layers) -> Result<Self> {
        let expected = || Label::words().join(", ");
        let labels = layers.parsed("ELPIS_MEMORY_LABELS", expected, parse_labels)?;
        Ok(Self {
            retrieves: layers.switch("ELPIS_MEMORY")?.unwrap_or(true),
            budget: layers.count("ELPIS_MEMORY_BUDGET")?.unwrap_or(DEFAULT_MEMORY_TOKENS),
            write: layers.safety("ELPIS_MEMORY_WRITE")?,
            extractor: layers.word("ELPIS_MEMORY_EXTRACTOR")?.unwrap_or_default(),
            labels: labels.unwrap_or_else(|| Label::ALL.iter().map(|(label, _)| *label).collect()),
        })
    }
}

fn parse_labels(list: &str) -> Option<Vec<Label>> {
    list.split([',', ' ', '，']).filter(|word| !word.is_empty()).map(Label::from_word).collect()
}
