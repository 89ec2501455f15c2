//! Checking an ID token: its signature, and that it was made for this attempt.

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

use super::issuer::ISSUER;
use crate::provider::json::{list, string};

/// Who signed in, or `None` if the token does not hold. `keys` is the issuer's key set.
pub fn account(token: &str, keys: &Value, client_id: &str, nonce: &str) -> Option<String> {
    let (signed, signature) = token.rsplit_once('.')?;
    let signature = decode(signature)?;
    if !list(&keys["keys"]).iter().any(|key| has_signed(key, signed, &signature)) {
        return None;
    }
    let (_, claims) = signed.split_once('.')?;
    let claims: Value = serde_json::from_slice(&decode(claims)?).ok()?;
    let is_for_us = claims["aud"] == client_id || list(&claims["aud"]).contains(&client_id.into());
    let is_current = claims["exp"].as_i64()? > jiff::Timestamp::now().as_second();
    if claims["iss"] != ISSUER || claims["nonce"] != nonce || !is_for_us || !is_current {
        return None;
    }
    claims["email"].as_str().or(claims["sub"].as_str()).map(str::to_owned)
}

/// The issuer signs with RS256 alone, so the token's own word on its algorithm is not read.
fn has_signed(key: &Value, message: &str, signature: &[u8]) -> bool {
    let (Some(n), Some(e)) = (decode(string(&key["n"])), decode(string(&key["e"]))) else {
        return false;
    };
    let key = RsaPublicKeyComponents { n, e };
    key.verify(&RSA_PKCS1_2048_8192_SHA256, message.as_bytes(), signature).is_ok()
}

fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}
