//! Authentication, ownership, limits and signed cards, from `connect` to `serve`.

mod certificates;
mod credentials;
mod declaring;
mod issuer;
mod limits;
mod ownership;
mod signing;
mod support;
mod tenants;
mod tokens;
mod webhooks;
