//! A2A protocol types.
