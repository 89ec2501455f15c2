//! The limits of `web_fetch` and of the sandbox's proxy, each just above. Each test has a network
//! of its own, with only loopback.

use serde_json::json;

use crate::limits::{MIB, results};
use crate::network::{Origin, site};
use crate::support::*;

/// What `web_fetch` makes of a server that gives this answer at `/0`, and leads there from `/N` in
/// N redirects. `None` outside the test's own network.
fn fetched(path: &str, answer: Step) -> Option<String> {
    let mut site = site()?;
    let web = Server::start();
    web.page_with("/0", move |_| answer.clone());
    for number in 0..11 {
        let onward = raw(302, &format!("location: /{number}\r\n"), "");
        web.page_with(&format!("/{}", number + 1), move |_| onward.clone());
    }
    site.set("ELPIS_ALLOW", "network(localhost)");
    results(&site, [call("web_fetch", json!({"url": format!("{}{path}", web.url)}))]).pop()
}

fn page(html: &str) -> Step {
    raw(200, "content-type: text/html\r\n", html)
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_page_over_5_mib_is_refused() {
    let Some(result) = fetched("/0", page(&"x".repeat(5 * MIB + 1))) else { return };
    has(result, "over 5 MiB");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_page_nested_over_2000_deep_is_refused() {
    let Some(result) = fetched("/0", page(&"<div>".repeat(2001))) else { return };
    has(result, "nested too deeply");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn over_10_redirects_are_not_followed() {
    let Some(result) = fetched("/11", page("x")) else { return };
    has(result, "more than 10 times");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn an_address_over_2000_bytes_is_refused() {
    let Some(result) = fetched(&format!("/0?{}", "x".repeat(1980)), page("x")) else { return };
    has(result, "over 2000 bytes");
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn the_proxy_refuses_headers_over_64_kib() {
    let Some(mut site) = site() else { return };
    let origin = Origin::public();
    site.set("ELPIS_ALLOW", "network(a.test)");
    let fetch = shell("curl -sS -H \"x: $(printf %065537d 0)\" http://a.test/");
    has(&results(&site, [fetch])[0], "64 KiB");
    assert!(origin.take_requests().is_empty());
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn a_result_names_at_most_8_refused_connections() {
    let Some(site) = site() else { return };
    let fetch = shell("curl -s 'http://h[1-9].test/' > /dev/null");
    assert_eq!(results(&site, [fetch])[0].matches("was refused").count(), 8);
}
