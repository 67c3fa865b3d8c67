//! 0.3's protobuf, read into and written from the 1.0 types. The numbers are those of
//! `proto/a2a/v0_3/a2a.proto`.

mod calls;
mod card;
mod content;

use a2akit_core::Version;
use a2akit_core::json_support::check_length;
use a2akit_grpc::dialect::Dialect;
use a2akit_grpc::wire::{Fault, Field, Value};

use crate::Flavor;

/// The service `a2a.v1.A2AService`, in one flavor.
#[derive(Clone, Copy, Debug)]
pub struct Proto(pub(crate) Flavor);

impl Dialect for Proto {
    const SERVICE: &str = "a2a.v1.A2AService";
    const VERSION: Version = Version::V0_3;
    const EXTENSIONS_ALIAS: Option<&str> = Some(crate::calls::EXTENSIONS);
}

/// Reads a message's fields. `name => place` is a field whose type both versions share, and
/// `name(value) => statement` one that is read by the statement. Others are skipped.
macro_rules! fields {
    ($members:expr, $($number:literal $name:ident $(($value:ident))? => $target:expr,)*) => {{
        let mut members = $members;
        while let Some((number, value)) = members.next_field()? {
            let mut read = || -> Result<(), a2akit_grpc::wire::Fault> {
                match number {
                    $($number => $crate::grpc::fields!(@read value, $($value)?, $target),)*
                    _ => {}
                }
                Ok(())
            };
            read().map_err(|fault| match number {
                $($number => fault.in_field(stringify!($name)),)*
                _ => fault,
            })?;
        }
    }};
    (@read $value:ident, , $place:expr) => {
        a2akit_grpc::wire::Field::merge(&mut $place, $value)?
    };
    (@read $value:ident, $name:ident, $statement:expr) => {{
        let $name = $value;
        $statement
    }};
}

use fields;

/// Adds an item to a list of limited length.
fn push_limited<T: Field>(list: &mut Vec<T>, item: Value<'_>) -> Result<(), Fault> {
    list.merge(item).and_then(|()| check_length(list))
}
