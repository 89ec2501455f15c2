//! A limit on what a server can make elpis hold, by sending requests and not reading the answers.

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;

const MOST_UNSENT_MESSAGES: usize = 256;

/// A transport that drops the server's requests while too many messages wait to be sent.
pub struct Bounded<T> {
    inner: T,
    /// Each message that waits holds a clone.
    unsent: Arc<()>,
}

impl<T> Bounded<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, unsent: Arc::new(()) }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Bounded<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let waiting = self.unsent.clone();
        let sending = self.inner.send(message);
        async move {
            let sent = sending.await;
            drop(waiting);
            sent
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            // The last message's handler runs first, and so does the rest of the session.
            tokio::task::yield_now().await;
            let message = self.inner.receive().await?;
            let is_full = Arc::strong_count(&self.unsent) > MOST_UNSENT_MESSAGES;
            if !(is_full && matches!(message, JsonRpcMessage::Request(_))) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.inner.close().await
    }
}
