//! How a card declares authentication.

use std::collections::BTreeMap;

use crate::json::macros::{message, oneof};

oneof! {
    /// One way to authenticate.
    pub enum SecurityScheme {
        /// A key in a header, query parameter or cookie.
        ApiKey(ApiKeySecurityScheme) = "apiKeySecurityScheme" | "api_key_security_scheme",
        /// The `Authorization` header.
        Http(HttpAuthSecurityScheme) = "httpAuthSecurityScheme" | "http_auth_security_scheme",
        /// An OAuth 2.0 access token.
        OAuth2(OAuth2SecurityScheme) = "oauth2SecurityScheme" | "oauth2_security_scheme",
        /// A token from an OpenID Connect provider.
        OpenIdConnect(OpenIdConnectSecurityScheme) = "openIdConnectSecurityScheme" | "open_id_connect_security_scheme",
        /// A client certificate.
        MutualTls(MutualTlsSecurityScheme) = "mtlsSecurityScheme" | "mtls_security_scheme",
    } else {
        /// A scheme that this version of the protocol does not have. Nothing satisfies it.
        Unknown
    }

    /// How to get an OAuth 2.0 token.
    pub enum OAuthFlows {
        /// A user signs in.
        AuthorizationCode(AuthorizationCodeOAuthFlow) = "authorizationCode" | "authorization_code",
        /// A service presents its own credentials.
        ClientCredentials(ClientCredentialsOAuthFlow) = "clientCredentials" | "client_credentials",
        /// The implicit flow, which the protocol deprecates.
        Implicit(ImplicitOAuthFlow) = "implicit",
        /// The password flow, which the protocol deprecates.
        Password(PasswordOAuthFlow) = "password",
        /// A user signs in on another device.
        DeviceCode(DeviceCodeOAuthFlow) = "deviceCode" | "device_code",
    } else {
        /// A flow that this version of the protocol does not have.
        Unknown
    }
}

message! {
    /// Schemes that a caller must satisfy together.
    pub struct SecurityRequirement {
        /// The name of each scheme, with the scopes that it needs.
        pub schemes: BTreeMap<String, StringList> = "schemes",
    }

    /// A list of scopes.
    pub struct StringList {
        /// The scopes.
        pub list: Vec<String> = "list",
    }

    /// Authentication by a key.
    pub struct ApiKeySecurityScheme {
        /// A description for people.
        pub description: String = "description",
        /// `header`, `query` or `cookie`.
        pub location: String = "location" required,
        /// The name of the header, parameter or cookie.
        pub name: String = "name" required,
    }

    /// Authentication by the `Authorization` header.
    pub struct HttpAuthSecurityScheme {
        /// A description for people.
        pub description: String = "description",
        /// The scheme, such as `Bearer` or `Basic`.
        pub scheme: String = "scheme" required,
        /// A hint at the form of a bearer token, such as `JWT`.
        pub bearer_format: String = "bearerFormat",
    }

    /// Authentication by OAuth 2.0.
    pub struct OAuth2SecurityScheme {
        /// A description for people.
        pub description: String = "description",
        /// How to get a token.
        pub flows: OAuthFlows = "flows" required,
        /// Where the authorization server's metadata (RFC 8414) is.
        pub oauth2_metadata_url: String = "oauth2MetadataUrl",
    }

    /// Authentication by OpenID Connect.
    pub struct OpenIdConnectSecurityScheme {
        /// A description for people.
        pub description: String = "description",
        /// Where the provider's discovery document is.
        pub open_id_connect_url: String = "openIdConnectUrl" required,
    }

    /// Authentication by a client certificate.
    pub struct MutualTlsSecurityScheme {
        /// A description for people.
        pub description: String = "description",
    }

    /// The authorization code flow.
    pub struct AuthorizationCodeOAuthFlow {
        /// Where the user signs in.
        pub authorization_url: String = "authorizationUrl" required,
        /// Where tokens are issued.
        pub token_url: String = "tokenUrl" required,
        /// Where tokens are refreshed.
        pub refresh_url: String = "refreshUrl",
        /// Each scope, with its description.
        pub scopes: BTreeMap<String, String> = "scopes" required,
        /// Whether PKCE (RFC 7636) is needed.
        pub pkce_required: bool = "pkceRequired",
    }

    /// The client credentials flow.
    pub struct ClientCredentialsOAuthFlow {
        /// Where tokens are issued.
        pub token_url: String = "tokenUrl" required,
        /// Where tokens are refreshed.
        pub refresh_url: String = "refreshUrl",
        /// Each scope, with its description.
        pub scopes: BTreeMap<String, String> = "scopes" required,
    }

    /// The implicit flow.
    pub struct ImplicitOAuthFlow {
        /// Where the user signs in.
        pub authorization_url: String = "authorizationUrl",
        /// Where tokens are refreshed.
        pub refresh_url: String = "refreshUrl",
        /// Each scope, with its description.
        pub scopes: BTreeMap<String, String> = "scopes",
    }

    /// The password flow.
    pub struct PasswordOAuthFlow {
        /// Where tokens are issued.
        pub token_url: String = "tokenUrl",
        /// Where tokens are refreshed.
        pub refresh_url: String = "refreshUrl",
        /// Each scope, with its description.
        pub scopes: BTreeMap<String, String> = "scopes",
    }

    /// The device code flow (RFC 8628).
    pub struct DeviceCodeOAuthFlow {
        /// Where a device asks for a code.
        pub device_authorization_url: String = "deviceAuthorizationUrl" required,
        /// Where tokens are issued.
        pub token_url: String = "tokenUrl" required,
        /// Where tokens are refreshed.
        pub refresh_url: String = "refreshUrl",
        /// Each scope, with its description.
        pub scopes: BTreeMap<String, String> = "scopes" required,
    }
}
