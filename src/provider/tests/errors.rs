//! The kind, the message and the number of tries that an error response gives.

use std::time::Duration;

use crate::provider::error::{Kind, ProviderError};

#[test]
fn error_bodies_that_deviate_are_understood() {
    for (status, body, kind, message, tries) in [
        (
            400,
            r#"[{"error":{"message":"m","details":[{"reason":"API_KEY_INVALID"}]}}]"#,
            Kind::Key,
            "m",
            1,
        ),
        (413, r#"{"detail":"m"}"#, Kind::Overflow, "m", 1),
        (
            429,
            r#"{"message":"Request too large","code":7}"#,
            Kind::Overflow,
            "Request too large",
            1,
        ),
        (
            429,
            r#"{"error":{"message":"m","details":{"error_code":"enforced_spend_limit_reached"}}}"#,
            Kind::Billing,
            "m",
            1,
        ),
        (
            429,
            r#"{"error":{"message":"m","details":[{"retryDelay":"48s"}]}}"#,
            Kind::Transient(Some(Duration::from_secs(48))),
            "m",
            6,
        ),
        (
            500,
            r#"{"error":{"message":"needs --jinja"}}"#,
            Kind::Transient(None),
            "needs --jinja",
            6,
        ),
    ] {
        let error = ProviderError::from_response(status, &Default::default(), body);
        assert_eq!((1..).find(|failures| error.retry_delay(*failures).is_none()), Some(tries));
        assert_eq!(error, ProviderError::new(kind, message.to_owned()));
    }
}
