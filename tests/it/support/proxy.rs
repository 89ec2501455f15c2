//! A proxy on loopback that answers for any host itself, under a certificate authority of its own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::site::Site;

/// A server's TLS settings for the vendors' hosts, and the PEM of the authority that signed them.
fn vendor_tls() -> (Arc<ServerConfig>, String) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let hosts = [
        "api.openai.com",
        "auth.openai.com",
        "api.anthropic.com",
        "generativelanguage.googleapis.com",
        "mine.openai.azure.com",
        "bedrock-runtime.us-east-1.amazonaws.com",
        "bedrock-mantle.us-east-1.api.aws",
        "aiplatform.googleapis.com",
    ]
    .map(str::to_owned);
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(hosts).unwrap().signed_by(&key, &authority).unwrap();
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let config = Arc::new(
        ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key)
            .unwrap(),
    );
    (config, authority.pem())
}

impl Site {
    /// Sends everything for the vendors' own addresses to the scripted server.
    pub fn behind_proxy(&mut self, roots_variable: &str) {
        let (config, authority) = vendor_tls();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let roots = self.root.join("roots.pem");
        std::fs::write(&roots, authority).unwrap();
        self.set(roots_variable, roots.to_str().unwrap());
        self.set("HTTPS_PROXY", &format!("http://{}", listener.local_addr().unwrap()));
        let serve = self.server.handler();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                // The CONNECT request ends at an empty line.
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
                let mut tls =
                    StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
                serve(&mut tls);
                tls.conn.send_close_notify();
                _ = tls.flush();
            }
        });
    }
}
