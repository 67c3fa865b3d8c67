//! The manual's pages, so that their Rust blocks are compiled and run as tests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    client: "docs/client.md",
    grpc: "docs/grpc.md",
    serving: "docs/serving.md",
}
