//! `/until`.

use crate::protocol::Result;
use crate::session::state::Session;
use crate::text::t;

/// Sets the command that the next turn has to make pass. `off` takes it back.
pub async fn set(session: &Session, command: &str) -> Result<()> {
    let controls = &session.agent().controls;
    match command {
        "" => {}
        "off" => controls.set_until(None),
        _ => controls.set_until(Some(command.to_owned())),
    }
    let message = match controls.until() {
        Some(command) => t!("until.set", command = command),
        None => t!("until.none"),
    };
    session.ui.notify("until", message);
    Ok(())
}
