//! The HTTP client under both transports that have a URL.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
    StreamableHttpResponseLimits,
};

use crate::mcp::mend;
use crate::protocol::MAX_INPUT_BYTES;

pub type Headers = HashMap<HeaderName, HeaderValue>;
pub type HttpError = StreamableHttpError<reqwest::Error>;

/// A client that mends the messages in event streams, and holds each message to the size limit.
#[derive(Clone)]
pub struct HttpClient(pub reqwest::Client);

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        url: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_sse_event_size = MAX_INPUT_BYTES;
        limits.max_json_response_size = MAX_INPUT_BYTES;
        let posting =
            self.0.post_message_with_response_limits(url, message, session, token, headers, limits);
        match posting.await? {
            StreamableHttpPostResponse::Sse(events, session) => {
                Ok(StreamableHttpPostResponse::Sse(mended(events), session))
            }
            response => Ok(response),
        }
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        let opening = self.0.get_stream_with_max_sse_event_size(
            url,
            session,
            last_event,
            token,
            headers,
            MAX_INPUT_BYTES,
        );
        Ok(mended(opening.await?))
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.0.delete_session(url, session, token, headers).await
    }
}

fn mended(events: BoxedSseResponse) -> BoxedSseResponse {
    let events = events.map_ok(|mut event| {
        if event.event.as_deref().is_none_or(|name| name == "message") {
            event.data = event.data.map(|data| mend::message(&data).into_owned());
        }
        event
    });
    events.boxed()
}
