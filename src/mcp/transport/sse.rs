//! The transport of MCP 2024-11-05. One event stream carries all that the server says, and its
//! first event names the address to which the client posts.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use reqwest::Url;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::StreamableHttpClient;

use super::http::{Headers, HttpError};
use crate::sys::LogErr;

/// A server that speaks only streamable HTTP may open a stream too, and then say nothing.
const ENDPOINT_PATIENCE: Duration = Duration::from_secs(10);

pub struct SseTransport<Client> {
    client: Client,
    events: BoxedSseResponse,
    endpoint: Arc<str>,
    headers: Headers,
}

impl<Client: StreamableHttpClient<Error = reqwest::Error>> SseTransport<Client> {
    pub async fn open(client: Client, url: &Url, headers: Headers) -> Result<Self, HttpError> {
        let opening = client.get_stream(url.as_str().into(), None, None, None, headers.clone());
        let mut events = opening.await?;
        let named = tokio::time::timeout(ENDPOINT_PATIENCE, next_data(&mut events, "endpoint"));
        let Ok(Some(named)) = named.await else {
            return Err(unexpected("its event stream names no endpoint"));
        };
        // The headers and the token are for this server alone.
        match url.join(named.trim()) {
            Ok(endpoint) if endpoint.origin() == url.origin() => {
                Ok(Self { client, events, endpoint: endpoint.as_str().into(), headers })
            }
            _ => Err(unexpected("its endpoint is on another host or port")),
        }
    }
}

impl<Client: StreamableHttpClient<Error = reqwest::Error>> Transport<RoleClient>
    for SseTransport<Client>
{
    type Error = HttpError;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), HttpError>> + Send + 'static {
        let client = self.client.clone();
        let endpoint = self.endpoint.clone();
        let headers = self.headers.clone();
        async move {
            let posting = client.post_message(endpoint, message, None, None, headers);
            match posting.await {
                // The answer comes on the stream, so the body of a success does not matter.
                Ok(_) | Err(HttpError::UnexpectedContentType(_)) => Ok(()),
                Err(error) => Err(error),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let data = next_data(&mut self.events, "message").await?;
            if let Some(message) = serde_json::from_str(&data).log_err() {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), HttpError> {
        Ok(())
    }
}

/// The data of the next event of this name. `None` once the stream has ended or failed.
async fn next_data(events: &mut BoxedSseResponse, name: &str) -> Option<String> {
    loop {
        let event = events.next().await?.log_err()?;
        if event.event.as_deref().unwrap_or("message") == name && event.data.is_some() {
            return event.data;
        }
    }
}

fn unexpected(cause: &'static str) -> HttpError {
    HttpError::UnexpectedServerResponse(cause.into())
}
