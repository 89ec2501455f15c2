//! What elpis speaks both to editors and to external agents: JSON-RPC, and ACP on top of it.

pub mod acp;
pub mod rpc;
