//! A config file's `[jwt]`, `[tls]` and `oauth`, against a real issuer and real certificates.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use a2akit::auth::{Auth, Jwt, MutualTls};
use a2akit::client::HttpClient;
use a2akit::serve::{HttpRequest, Tls};
use a2akit::{Agents, Client, ErrorKind, Mount};
use a2akit_gateway::Config;
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair as _};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http_body_util::{BodyExt, Full};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

use crate::support::*;

/// An OpenID Connect provider, with the client `gateway`.
struct Issuer {
    url: OnceLock<String>,
    key: Ed25519KeyPair,
    grants: Mutex<Vec<String>>,
}

struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, in PEM.
type Identity = (String, String);

impl Issuer {
    async fn start() -> (Arc<Self>, Running) {
        let issuer = Arc::new(Self {
            url: OnceLock::new(),
            key: Ed25519KeyPair::generate().unwrap(),
            grants: Mutex::default(),
        });
        let mut serve = a2akit::serve("127.0.0.1:0", Agents::new());
        for path in ["/.well-known/openid-configuration", "/keys", "/token"] {
            let issuer = issuer.clone();
            serve = serve.route(path, move |request| issuer.clone().answer(request));
        }
        let server = Running::start(serve).await;
        issuer.url.set(server.url.clone()).unwrap();
        (issuer, server)
    }

    fn url(&self) -> &str {
        self.url.get().unwrap()
    }

    fn jwks(&self) -> Value {
        let x = URL_SAFE_NO_PAD.encode(self.key.public_key());
        json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": "one", "x": x}]})
    }

    fn token(&self, subject: &str, audience: &str, scope: &str) -> String {
        let expiry = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 600;
        let claims = json!({"iss": self.url(), "sub": subject, "aud": audience, "scope": scope, "exp": expiry});
        let parts = [json!({"alg": "EdDSA", "kid": "one"}), claims];
        let signed = parts
            .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let signature = URL_SAFE_NO_PAD.encode(self.key.sign(signed.as_bytes()));
        format!("{signed}.{signature}")
    }

    /// An agent that takes this issuer's tokens for the audience `billing`.
    async fn agent(&self) -> Running {
        let tokens = Jwt::open_id_connect(self.url(), "billing", HttpClient::default()).unwrap();
        agent(Mount::from(demo_server()).auth(Auth::new().scheme("token", tokens))).await
    }

    async fn answer(self: Arc<Self>, request: HttpRequest) -> http::Response<Full<Bytes>> {
        let (head, body) = request.into_parts();
        let login = format!("Basic {}", STANDARD.encode("gateway:right"));
        let (status, json) = match head.uri.path() {
            "/keys" => (200, self.jwks()),
            "/token" if head.headers[AUTHORIZATION] == login => {
                let form = body.collect().await.unwrap().to_bytes();
                self.grant(str::from_utf8(&form).unwrap())
            }
            "/token" => (401, json!({"error": "invalid_client"})),
            _ => {
                let keys = format!("{}/keys", self.url());
                (200, json!({"issuer": self.url(), "jwks_uri": keys}))
            }
        };
        let reply = http::Response::builder().status(status);
        reply.body(json.to_string().into()).unwrap()
    }

    fn grant(&self, form: &str) -> (u16, Value) {
        let field = |name: &str| form.split('&').find_map(|it| it.strip_prefix(name));
        let claims = field("subject_token=").map_or(json!({"sub": "gateway"}), |token| {
            let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap());
            serde_json::from_slice(&claims.unwrap()).unwrap()
        });
        let (subject, scope) = (claims["sub"].as_str().unwrap(), field("scope=").unwrap());
        if subject == "revoked" {
            return (400, json!({"error": "invalid_request"}));
        }
        (self.grants.lock().unwrap()).push(format!("{subject} {scope}"));
        let token = self.token(subject, field("audience=").unwrap(), scope);
        (200, json!({"access_token": token, "expires_in": 600}))
    }
}

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self, name: &str) -> Identity {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        let key = KeyPair::generate().unwrap();
        let certificate = params.signed_by(&key, &self.0).unwrap();
        (certificate.pem(), key.serialize_pem())
    }

    /// A gateway that has `ca.pem`, and its own `cert.pem` and `key.pem`.
    async fn gateway(&self, text: &str) -> Running {
        let (cert, key) = self.issue("gateway");
        let files = [
            ("ca.pem", self.0.pem()),
            ("cert.pem", cert),
            ("key.pem", key),
        ];
        configured(text, &files).await
    }

    async fn client(&self, gateway: &Running, identity: Option<&Identity>) -> Client {
        let mut http = HttpClient::builder().root_certificates(self.0.pem());
        if let Some((chain, key)) = identity {
            http = http.identity(chain, key);
        }
        let connector = a2akit::connector_with(http.build().unwrap()).retries(0);
        let card = format!("{}/a", gateway.url);
        eventually("admitted", async || connector.card(&*card).await.is_ok()).await;
        connector.connect(card).await.unwrap()
    }
}

async fn configured(text: &str, files: &[(&str, String)]) -> Running {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("gateway.toml");
    std::fs::write(&path, format!("listen = '127.0.0.1:0'\n{text}")).unwrap();
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    let serve = Config::load(path).unwrap().start(|gateway| gateway);
    Running::start(serve.await.unwrap()).await
}

async fn bearing(server: &Running, path: &str, token: &str) -> Client {
    eventually("admitted", async || server.serves(path).await).await;
    let value = format!("Bearer {token}").parse().unwrap();
    server.client(path).await.with_header(AUTHORIZATION, value)
}

fn table(name: &str, agent: &Running, more: &str) -> String {
    format!(
        "[agents.{name}]\ncard = '{}'\nunsigned = true\n{more}\n",
        agent.url
    )
}

fn jwt(issuer: &Issuer) -> String {
    format!("[jwt]\nissuer = '{}'\naudience = 'gateway'\n", issuer.url())
}

fn oauth(issuer: &Issuer, secret: &str, exchange: bool) -> String {
    format!(
        "oauth = {{ token_url = '{}/token', client_id = 'gateway', client_secret = '{secret}', \
         scopes = ['pay'], audience = 'billing', exchange = {exchange} }}",
        issuer.url()
    )
}

const MUTUAL_TLS: &str = "[tls]\ncert = 'cert.pem'\nkey = 'key.pem'\nclient_ca = 'ca.pem'\n";

#[tokio::test]
async fn tokens_name_callers_with_keys_that_are_discovered_fetched_or_in_a_file() {
    let ((issuer, _served), agent) = (Issuer::start().await, agent(demo_server()).await);
    let url = issuer.url();
    let audience = format!("scopes = ['pay']\nallow = ['{url}#alice', '{url}#bob']");
    for keys in ["", &format!("jwks = '{url}/keys'"), "jwks = 'keys.json'"] {
        let text = format!("{}{keys}\n{}", jwt(&issuer), table("a", &agent, &audience));
        let gateway = configured(&text, &[("keys.json", issuer.jwks().to_string())]).await;
        let with = async |subject, audience, scope| {
            bearing(&gateway, "/a", &issuer.token(subject, audience, scope)).await
        };
        let hers = task(&with("alice", "gateway", "read pay").await, "hi").await;
        let renewed = with("alice", "gateway", "pay").await;
        assert_eq!(renewed.get_task(&hers.id).await.unwrap(), hers);
        for (subject, audience, scope, kind) in [
            ("bob", "gateway", "pay", ErrorKind::TaskNotFound),
            ("carol", "gateway", "pay", ErrorKind::PermissionDenied),
            ("alice", "gateway", "read", ErrorKind::PermissionDenied),
            ("alice", "billing", "pay", ErrorKind::Unauthenticated),
        ] {
            let caller = with(subject, audience, scope).await;
            refused(caller.get_task(&hers.id).await, kind);
        }
        let anyone = gateway.client("/a").await;
        refused(anyone.send_message("hi").await, ErrorKind::Unauthenticated);
    }
}

#[tokio::test]
async fn the_gateway_gets_one_token_of_its_own_for_all_callers() {
    let (issuer, _served) = Issuer::start().await;
    let agent = issuer.agent().await;
    let text = jwt(&issuer) + &table("a", &agent, &oauth(&issuer, "right", false));
    let gateway = configured(&text, &[]).await;
    let with = async |subject| bearing(&gateway, "/a", &issuer.token(subject, "gateway", "")).await;
    let hers = task(&with("alice").await, "hi").await.id;
    refused(
        with("bob").await.get_task(hers).await,
        ErrorKind::TaskNotFound,
    );
    assert_eq!(*issuer.grants.lock().unwrap(), ["gateway pay"]);
}

#[tokio::test]
async fn an_exchanged_token_names_the_caller_to_the_agent() {
    let (issuer, _served) = Issuer::start().await;
    let agent = issuer.agent().await;
    let more = oauth(&issuer, "right", true) + "\nisolates_callers = true";
    let gateway = configured(&(jwt(&issuer) + &table("a", &agent, &more)), &[]).await;
    let with = async |subject| bearing(&gateway, "/a", &issuer.token(subject, "gateway", "")).await;
    let hers = task(&with("alice").await, "hi").await;
    let direct = bearing(&agent, "", &issuer.token("alice", "billing", "")).await;
    assert_eq!(direct.get_task(&hers.id).await.unwrap(), hers);
    refused(
        with("bob").await.get_task(hers.id).await,
        ErrorKind::TaskNotFound,
    );
    let revoked = with("revoked").await.send_message("hi").await;
    refused(revoked, ErrorKind::Unauthenticated);
    assert_eq!(*issuer.grants.lock().unwrap(), ["alice pay", "bob pay"]);
}

#[tokio::test]
async fn a_wrong_client_secret_is_not_the_callers_fault() {
    let (issuer, _served) = Issuer::start().await;
    let agent = issuer.agent().await;
    for exchange in [false, true] {
        let text = jwt(&issuer) + &table("a", &agent, &oauth(&issuer, "wrong", exchange));
        let gateway = configured(&text, &[]).await;
        let alice = bearing(&gateway, "/a", &issuer.token("alice", "gateway", "")).await;
        refused(alice.send_message("hi").await, ErrorKind::Internal);
    }
}

#[tokio::test]
async fn certificates_alone_name_callers() {
    let (authority, agent) = (Authority::new(), agent(demo_server()).await);
    let allow = "allow = ['x509:CN=alice;IP:127.0.0.1', 'x509:CN=bob;IP:127.0.0.1']";
    let text = format!("{MUTUAL_TLS}{}", table("a", &agent, allow));
    let gateway = authority.gateway(&text).await;
    let alice = authority.issue("alice");
    let hers = task(&authority.client(&gateway, Some(&alice)).await, "hi").await;
    for (name, kind) in [
        (Some("bob"), ErrorKind::TaskNotFound),
        (Some("carol"), ErrorKind::PermissionDenied),
        (None, ErrorKind::Unauthenticated),
    ] {
        let identity = name.map(|name| authority.issue(name));
        let caller = authority.client(&gateway, identity.as_ref()).await;
        refused(caller.get_task(&hers.id).await, kind);
    }
}

#[tokio::test]
async fn beside_keys_or_tokens_a_certificate_is_needed_as_well() {
    let ((issuer, _served), agent) = (Issuer::start().await, agent(demo_server()).await);
    let (authority, callers) = (Authority::new(), "[callers]\nalice = 'alice-key'\n");
    let allow = format!("allow = ['alice', '{}#bob']", issuer.url());
    let text = [
        MUTUAL_TLS,
        callers,
        &jwt(&issuer),
        &table("a", &agent, &allow),
    ];
    let gateway = authority.gateway(&text.concat()).await;
    let shared = authority.issue("office");
    let holder = authority.client(&gateway, Some(&shared)).await;
    let outsider = authority.client(&gateway, None).await;
    refused(holder.send_message("hi").await, ErrorKind::Unauthenticated);
    let token = format!("Bearer {}", issuer.token("bob", "gateway", ""));
    for (name, value) in [("x-api-key", "alice-key"), ("authorization", &token)] {
        let with = |it: &Client| it.with_header(name.parse().unwrap(), value.parse().unwrap());
        task(&with(&holder), "hi").await;
        let without = with(&outsider).send_message("hi").await;
        refused(without, ErrorKind::Unauthenticated);
    }
}

#[tokio::test]
async fn the_gateway_shows_its_certificate_to_an_agent_of_a_private_authority() {
    let authority = Authority::new();
    let (chain, key) = authority.issue("agent");
    let tls = Tls::mutual_from_pem(chain, key, authority.0.pem()).unwrap();
    let mount = Mount::from(demo_server()).auth(Auth::new().scheme("tls", MutualTls::new()));
    let agent = Running::start(a2akit::serve("127.0.0.1:0", mount).tls(tls)).await;
    let own = "ca_cert = 'ca.pem'\nclient_cert = 'cert.pem'\nclient_key = 'key.pem'";
    let front = "anonymous = true\n[tls]\ncert = 'cert.pem'\nkey = 'key.pem'\n";
    let gateway = authority
        .gateway(&format!("{front}{}", table("a", &agent, own)))
        .await;
    assert!(gateway.url.starts_with("https://"));
    let anyone = authority.client(&gateway, None).await;
    assert_eq!(task(&anyone, "hi").await.text(), "hi");
}
