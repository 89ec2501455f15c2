//! Fetching one page. Each redirect is judged as a first request would be.

use std::error::Error;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::{Response, Url, redirect};

use super::dial::{self, DialError, Gatekeeper, Refusal};
use super::page::Page;
use crate::policy::{Endpoint, Host};
use crate::provider::client_builder;

const MOST_REDIRECTS: usize = 10;
const MOST_BYTES: usize = 5 << 20;
/// For one request, not counting the wait for the user.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Why there is no page, in English for the model.
pub enum FetchError {
    Refused(Refusal),
    Failed(String),
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        let mut root: &dyn Error = &error;
        while let Some(source) = root.source() {
            root = source;
        }
        Self::Failed(format!("The request failed: {root}."))
    }
}

pub async fn fetch(mut url: Url, gatekeeper: &dyn Gatekeeper) -> Result<Page, FetchError> {
    for _ in 0..=MOST_REDIRECTS {
        let response = get(&url, gatekeeper).await?;
        let location = header(&response, LOCATION).and_then(|location| url.join(location).ok());
        match location {
            Some(next) if response.status().is_redirection() => url = next,
            Some(_) | None => return read(response, url).await,
        }
    }
    Err(FetchError::Failed(format!("The page redirects more than {MOST_REDIRECTS} times.")))
}

async fn get(url: &Url, gatekeeper: &dyn Gatekeeper) -> Result<Response, FetchError> {
    let name = url.host_str().unwrap_or_default();
    let (Some(host), Some(port), "http" | "https") =
        (Host::parse(name), url.port_or_known_default(), url.scheme())
    else {
        return Err(FetchError::Failed(format!("{url} is no http or https address.")));
    };
    let route = match dial::route(&Endpoint { host, port }, url.scheme(), gatekeeper).await {
        Ok(route) => route,
        Err(DialError::Refused(refusal)) => return Err(FetchError::Refused(refusal)),
        Err(DialError::Failed(error)) => {
            return Err(FetchError::Failed(format!("{name}: {error}.")));
        }
    };
    let mut builder = client_builder(url).redirect(redirect::Policy::none()).timeout(TIME_LIMIT);
    if route.proxy.is_none() {
        // A second lookup could give another address than the one that was judged.
        builder = builder.no_proxy().resolve_to_addrs(name, &route.addresses);
    }
    let request = builder.build()?.get(url.clone());
    Ok(request.header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.5").send().await?)
}

async fn read(mut response: Response, url: Url) -> Result<Page, FetchError> {
    let content_type = header(&response, CONTENT_TYPE).unwrap_or_default().to_lowercase();
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MOST_BYTES {
            return Err(FetchError::Failed(format!("The page is over {} MiB.", MOST_BYTES >> 20)));
        }
    }
    Ok(Page { url, status: response.status().as_u16(), content_type, body })
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}
