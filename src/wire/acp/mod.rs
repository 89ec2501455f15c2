//! The Agent Client Protocol, as far as elpis speaks it. `acp/` uses these types as the agent, and
//! `external/` as the client.
//!
//! The protocol grows, so unknown fields are ignored and each enum has a variant for the unknown.

mod content;
mod options;
mod setup;
mod tool_call;
mod turn;

pub use content::*;
pub use options::*;
pub use setup::*;
pub use tool_call::*;
pub use turn::*;
