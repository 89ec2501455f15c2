//! Remembering what a provider has told about a model, so that the next start need not ask.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::json;
use crate::config::{Model, files};
use crate::protocol::Hash;
use crate::sys::LogErr;

const LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// The file that holds what was learned about a model with these settings.
pub struct ModelCache(PathBuf);

impl ModelCache {
    pub fn new(home: &Path, model: &Model) -> Self {
        let Model { endpoint, name, temperature, thinking, .. } = model;
        let address = if endpoint.is_plan() { "plan".to_owned() } else { endpoint.address() };
        let key = format!("{:?} {address} {name} {temperature:?} {thinking:?}", endpoint.wire);
        Self(home.join("models").join(Hash::of(key).short()))
    }

    /// What was written, unless it has expired.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let age = self.0.metadata().ok()?.modified().ok()?.elapsed().ok()?;
        if age >= LIFETIME {
            return None;
        }
        serde_json::from_slice(&std::fs::read(&self.0).log_err()?).log_err()
    }

    /// It is only a cache, so a failure is no error.
    pub fn write(&self, learned: &impl Serialize) {
        files::write_private(&self.0, json::write(learned)).log_err();
    }
}
