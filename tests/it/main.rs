//! Tests of the real binary, against a scripted model server on loopback.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod acp;
mod approvals;
mod architecture;
mod caps;
mod context;
mod controls;
mod editing;
mod endurance;
mod exec;
mod extending;
mod first_run;
mod hosted;
mod hosted_real;
mod limits;
mod locales;
mod mcp;
mod mcp_config;
mod mcp_real;
mod memory;
mod providers;
mod release;
mod sandbox;
mod screens;
mod search;
mod sessions;
mod settings;
mod shell;
mod support;
mod terminal;
mod tools;
mod transcript;
mod undo;
mod web;
mod worktrees;
