//! `/agents`.

use crate::protocol::Result;
use crate::session::state::Session;
use crate::sys::off_thread;
use crate::text;
use crate::workspace::agents::Agents;

pub async fn list(session: &Session, _: &str) -> Result<()> {
    let settings = session.services.settings.clone();
    let mut lines = Vec::new();
    for definition in off_thread(move || Agents::load(&settings)).await.definitions {
        let mut line =
            format!("{:<12} {}", definition.name, text::clip(&definition.description, 64));
        if let Some(path) = &definition.path {
            line += &format!("  ({})", session.services.workspace.show(path));
        }
        lines.push(line);
    }
    session.ui.notify("agents", lines.join("\n"));
    Ok(())
}
