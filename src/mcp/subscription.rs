//! Since MCP 2026-07-28, a server tells of changes to its lists only a client that has subscribed.

use std::time::Duration;

use rmcp::model::{ServerCapabilities, SubscriptionFilter};
use rmcp::service::ServiceError;
use rmcp::{Peer, RoleClient};

use super::handler::{Handler, ServerMessage};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Subscribes, and again whenever that ends, until the connection closes or the server refuses.
pub async fn keep(peer: Peer<RoleClient>, handler: Handler) {
    let Some(info) = peer.peer_info() else { return };
    let filter = changing_lists(&info.capabilities);
    if info.protocol_version.has_initialize() || filter == SubscriptionFilter::new() {
        return;
    }
    let mut pause = FIRST_PAUSE;
    while !peer.is_transport_closed() {
        match peer.listen(filter.clone()).await {
            Ok(mut subscription) => {
                // A list may have changed while nobody listened.
                handler.notify(ServerMessage::ListChanged);
                while let Ok(Some(_)) = subscription.next().await {
                    handler.notify(ServerMessage::ListChanged);
                }
            }
            Err(ServiceError::McpError(_)) => return,
            Err(error) => tracing::debug!("cannot subscribe to an MCP server: {error}"),
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

fn changing_lists(claims: &ServerCapabilities) -> SubscriptionFilter {
    let wanted = |changes: Option<bool>| changes.filter(|changes| *changes);
    let mut filter = SubscriptionFilter::new();
    filter.tools_list_changed = claims.tools.as_ref().and_then(|list| wanted(list.list_changed));
    filter.prompts_list_changed =
        claims.prompts.as_ref().and_then(|list| wanted(list.list_changed));
    filter.resources_list_changed =
        claims.resources.as_ref().and_then(|list| wanted(list.list_changed));
    filter
}
