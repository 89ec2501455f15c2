//! The settings of a session that a client shows as menus.

use serde::{Deserialize, Serialize};

use crate::wire::rpc::Method;

/// One menu, and what is chosen in it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename = "select", rename_all = "camelCase")]
pub struct ConfigOption {
    pub id: &'static str,
    pub name: String,
    /// Lets a client give the menu its usual place and keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<&'static str>,
    pub current_value: String,
    pub options: Vec<ConfigValue>,
}

/// One entry of a menu.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ConfigValue {
    pub value: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// Chooses an entry.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetConfigOption {
    pub session_id: String,
    pub config_id: String,
    pub value: String,
}

impl Method for SetConfigOption {
    const NAME: &'static str = "session/set_config_option";
    type Response = ConfigOptions;
}

/// Every menu, as it is now.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigOptions {
    #[serde(skip_deserializing)]
    pub config_options: Vec<ConfigOption>,
}
