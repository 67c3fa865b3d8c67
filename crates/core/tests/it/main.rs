//! The data model through its public interface.

mod arbitrary;
mod errors;
mod machine;
mod reading;
mod writing;
