//! The ways in which messages travel: a process's standard streams, streamable HTTP, and the older
//! SSE transport. Each mends what it receives, and `Bounded` goes around any of them.

mod bounded;
mod http;
mod sse;
mod stdio;

pub use bounded::Bounded;
pub use http::{Headers, HttpClient, HttpError};
pub use sse::SseTransport;
pub use stdio::over_pipes;
