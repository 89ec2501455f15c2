//! `/network`.

use crate::protocol::{Failure, Result, Word};
use crate::services::Grants;
use crate::session::state::Session;
use crate::text::t;

/// `on` opens the whole network, and `off` goes back to asking. Either way it says how things stand.
pub async fn switch(session: &Session, wanted: &str) -> Result<()> {
    let controls = session.agent().controls.clone();
    match wanted {
        "on" => controls.set_network(true),
        "off" => controls.set_network(false),
        "" => controls.rules.reload()?,
        _ => return Err(Failure::settings(t!("network.usage"))),
    }
    let mut lines = Vec::new();
    if controls.has_network() {
        lines.push(t!("network.is_open"));
    } else if !session.services.confiner.is_complete().await {
        lines.push(t!("network.no_namespaces"));
    } else {
        lines.push(t!("network.is_by_host"));
        for rule in controls.rules.all().iter().filter(|rule| rule.is_about_network()) {
            lines.push(format!("  {} {}", rule.written.effect.word(), rule.written.text));
        }
    }
    session.ui.notify("network", lines.join("\n"));
    Ok(())
}
