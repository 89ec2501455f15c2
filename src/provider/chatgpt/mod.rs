//! Using a ChatGPT plan, by OpenAI's "Sign in with ChatGPT" for open-source clients.
//!
//! A `SignIn` is one attempt in the browser, whose ID token `identity` checks. `tokens` keeps the
//! result fresh and revokes it. `issuer` is the HTTP to OpenAI's authorization server.

mod identity;
mod issuer;
mod sign_in;
mod tokens;

pub use sign_in::SignIn;
pub use tokens::{LogOut, access_token, log_out};
