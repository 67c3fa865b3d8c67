//! The manual's pages, so that their Rust blocks are compiled and run as tests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    agents: "docs/agents.md",
    authentication: "docs/authentication.md",
    client: "docs/client.md",
    delegation: "docs/delegation.md",
    gateway: "docs/gateway.md",
    embedding: "docs/embedding.md",
    grpc: "docs/grpc.md",
    observability: "docs/observability.md",
    readme: "README.md",
    mcp: "docs/mcp.md",
    serving: "docs/serving.md",
    stores: "docs/stores.md",
    signed_cards: "docs/signed-cards.md",
    tutorial: "docs/tutorial.md",
    webhooks: "docs/webhooks.md",
}
