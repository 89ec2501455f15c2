//! OpenAI's authorization server and a ChatGPT plan, as the pages of "Sign in with ChatGPT" say.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::request::Request;
use super::server::Server;
use super::step::{Step, fail, raw, say};

pub const CLIENT_ID: &str = "oaiapp_issued";
const RESOURCE: &str = "https://api.openai.com/v1";

/// What the server knows, which a test may change.
#[derive(Default)]
pub struct Account {
    /// The query of the page that was opened last.
    pub asked: HashMap<String, String>,
    /// The number in the tokens that are valid.
    pub generation: usize,
    pub is_revoked: bool,
    pub is_access_refused: bool,
    /// Claims and fields that replace the right ones.
    pub wrong_claims: Value,
    pub wrong_scope: Option<&'static str>,
    pub has_wrong_signature: bool,
}

pub struct Issuer(pub Arc<Mutex<Account>>);

impl Issuer {
    pub fn on(server: &Server) -> Self {
        let account = Arc::new(Mutex::new(Account::default()));
        let key = KeyPair::generate(KeySize::Rsa2048).unwrap();
        // In the DER of a 2,048-bit key, the modulus comes after nine bytes.
        let modulus = URL_SAFE_NO_PAD.encode(&key.public_key().as_ref()[9..265]);
        server.page("/.well-known/jwks.json", json!({"keys": [{"n": modulus, "e": "AQAB"}]}));
        let models = json!({"models": [
            {"slug": "gpt-9-hidden", "visibility": "hide"},
            {"slug": "gpt-5.5", "visibility": "list"},
        ]});
        server.page("/v1/models", models);

        let shared = account.clone();
        server.page_with("/api/accounts/oauth/token", move |request| {
            shared.lock().unwrap().grant(&request.body, &key)
        });
        let shared = account.clone();
        server.page_with("/api/accounts/oauth/revoke", move |request| {
            let mut account = shared.lock().unwrap();
            account.is_revoked |= account.is_current(&request.body["token"])
                && request.body["client_id"] == CLIENT_ID;
            raw(200, "", "")
        });
        let shared = account.clone();
        server.answer_with(move |request| shared.lock().unwrap().answer(request));
        Self(account)
    }

    /// The user agrees on this page. Returns the address that their browser is sent to.
    pub fn agree(&self, page: &str) -> String {
        assert!(page.starts_with("https://auth.openai.com/api/accounts/authorize?"), "{page}");
        let asked: HashMap<_, _> = Url::parse(page).unwrap().query_pairs().into_owned().collect();
        assert_eq!(asked["resource"], RESOURCE);
        assert_eq!(asked["code_challenge_method"], "S256");
        assert!(asked["ext_agent_host_id"].starts_with("urn:uuid:"));
        let mut address = format!("{}?code=given&state={}", asked["redirect_uri"], asked["state"]);
        assert_eq!(asked.contains_key("agent_name_hint"), asked["client_id"] != CLIENT_ID);
        if asked["client_id"] == "dynamic_agent_client" {
            address += &format!("&client_id={CLIENT_ID}");
        }
        self.0.lock().unwrap().asked = asked;
        address
    }
}

impl Account {
    fn is_current(&self, refresh_token: &Value) -> bool {
        !self.is_revoked && *refresh_token == format!("plan-refresh-{:04}", self.generation)
    }

    fn grant(&mut self, form: &Value, key: &KeyPair) -> Step {
        let is_valid = if form["grant_type"] == "refresh_token" {
            self.is_current(&form["refresh_token"])
        } else {
            let hash = Sha256::digest(form["code_verifier"].as_str().unwrap());
            form["code"] == "given"
                && form["redirect_uri"] == self.asked["redirect_uri"]
                && URL_SAFE_NO_PAD.encode(hash) == self.asked["code_challenge"]
        };
        // The second use of a refresh token ends the sign-in.
        self.is_revoked =
            !is_valid || form["client_id"] != CLIENT_ID || form["resource"] != RESOURCE;
        if self.is_revoked {
            return raw(400, "", r#"{"error": "invalid_grant"}"#);
        }
        self.generation += 1;
        self.is_access_refused = false;
        let tokens = json!({
            "access_token": format!("plan-access-{:04}", self.generation),
            "refresh_token": format!("plan-refresh-{:04}", self.generation),
            "id_token": self.id_token(key),
            "expires_in": 3600,
            "scope": self.wrong_scope.unwrap_or(&self.asked["scope"]),
        });
        raw(200, "", &tokens.to_string())
    }

    fn id_token(&self, key: &KeyPair) -> String {
        let mut claims = json!({
            "iss": "https://auth.openai.com",
            "aud": [CLIENT_ID],
            "sub": "user-1",
            "email": "me@example.com",
            "nonce": self.asked["nonce"],
            "exp": jiff::Timestamp::now().as_second() + 3600,
        });
        for (name, value) in self.wrong_claims.as_object().into_iter().flatten() {
            claims[name] = value.clone();
        }
        let parts = [json!({"alg": "RS256"}), claims];
        let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = [0; 256];
        let random = aws_lc_rs::rand::SystemRandom::new();
        key.sign(&RSA_PKCS1_SHA256, &random, signed.as_bytes(), &mut signature).unwrap();
        signature[100] ^= u8::from(self.has_wrong_signature);
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
    }

    fn answer(&self, request: &Request) -> Step {
        let valid = format!("bearer plan-access-{:04}", self.generation);
        if self.is_revoked
            || self.is_access_refused
            || request.header("authorization") != Some(&valid)
        {
            return fail(401, "subscription_sharing_invalid_user");
        }
        say("Done.")
    }
}
