//! An OpenID Connect provider on loopback.

use std::collections::HashMap;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use a2akit::auth::{Jwt, OAuthClient};
use a2akit::client::HttpClient;
use a2akit::http::server::{Listener, Reply, ReplyBody};
use a2akit::jws::{Algorithm, Signer, SigningKey};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use rcgen::{KeyPair, SigningKey as _};
use serde_json::{Value, json};

pub(super) const AUDIENCE: &str = "ledger";
pub(super) const CLIENT_SECRET: &str = "client-s3cret";

/// It has one client, `batch`, and serves until the test's runtime ends.
pub(super) struct Issuer {
    pub(super) url: String,
    key: SigningKey,
    asked: Mutex<Vec<String>>,
}

impl Issuer {
    pub(super) fn start() -> Arc<Self> {
        let listener = Listener::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let issuer = Arc::new(Self {
            url: format!("http://{}", listener.local_addr()),
            key: SigningKey::generate(Algorithm::EdDsa)
                .unwrap()
                .with_id("first"),
            asked: Mutex::default(),
        });
        let served = issuer.clone();
        tokio::spawn(listener.serve(move |request, _| served.clone().answer(request), pending()));
        issuer
    }

    pub(super) fn scheme(&self) -> Jwt {
        Jwt::open_id_connect(&self.url, AUDIENCE, HttpClient::default()).unwrap()
    }

    pub(super) fn client(&self, secret: &str) -> OAuthClient {
        let url = format!("{}/token", self.url);
        OAuthClient::new(&url, "batch", secret, HttpClient::default()).unwrap()
    }

    /// A good token for `carol`, with these claims changed. A null removes one.
    pub(super) fn token(&self, changes: &Value) -> String {
        self.typed_token("JWT", changes)
    }

    pub(super) fn typed_token(&self, media_type: &str, changes: &Value) -> String {
        let mut claims =
            json!({"iss": self.url, "aud": AUDIENCE, "sub": "carol", "exp": now() + 600});
        let members = claims.as_object_mut().unwrap();
        members.extend(changes.as_object().unwrap().clone());
        members.retain(|_, value| !value.is_null());
        let signed = format!(
            "{}.{}",
            encode(&json!({"alg": "EdDSA", "kid": "first", "typ": media_type})),
            encode(&claims)
        );
        let key = KeyPair::from_pem(&self.key.to_pem().unwrap()).unwrap();
        format!(
            "{signed}.{}",
            URL_SAFE_NO_PAD.encode(key.sign(signed.as_bytes()).unwrap())
        )
    }

    pub(super) fn times_asked(&self, path: &str) -> usize {
        self.asked
            .lock()
            .unwrap()
            .iter()
            .filter(|asked| *asked == path)
            .count()
    }

    async fn answer(self: Arc<Self>, request: http::Request<Incoming>) -> Reply {
        let (head, body) = request.into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        self.asked.lock().unwrap().push(head.uri.path().to_owned());
        let login = format!(
            "Basic {}",
            STANDARD.encode(format!("batch:{CLIENT_SECRET}"))
        );
        let (status, json) = match head.uri.path() {
            "/.well-known/openid-configuration" => (
                200,
                json!({"issuer": self.url, "jwks_uri": format!("{}/keys", self.url)}),
            ),
            "/keys" => (200, Signer::new(self.key.clone()).jwks().parse().unwrap()),
            "/token" if head.headers["authorization"] == login => (
                200,
                self.grant(&form_urlencoded::parse(&body).into_owned().collect()),
            ),
            // As real ones do, it quotes what it was sent.
            _ => {
                let quoted = head.headers["authorization"].to_str().unwrap();
                (
                    401,
                    json!({"error": "invalid_client", "error_description": quoted}),
                )
            }
        };
        let body = ReplyBody::new(json.to_string());
        http::Response::builder().status(status).body(body).unwrap()
    }

    fn grant(&self, form: &HashMap<String, String>) -> Value {
        let subject = match &*form["grant_type"] {
            "client_credentials" => "batch",
            "urn:ietf:params:oauth:grant-type:token-exchange" => {
                form["subject_token"].strip_prefix("token-of-").unwrap()
            }
            other => panic!("{other} is not offered"),
        };
        let token = self.token(&json!({"sub": subject, "scope": form.get("scope")}));
        json!({"access_token": token, "token_type": "Bearer", "expires_in": 600})
    }
}

pub(super) fn encode(json: &Value) -> String {
    URL_SAFE_NO_PAD.encode(json.to_string())
}

pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}
