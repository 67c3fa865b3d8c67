//! How tasks are named.

use std::sync::Arc;

use a2akit_core::TaskId;

/// Whose tasks: an owner within a tenant. No lookup crosses scopes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope(Option<Arc<(Box<str>, Box<str>)>>);

impl Scope {
    /// A scope. The tenant is empty for none, and the owner is empty for anonymous callers.
    pub fn new(tenant: &str, owner: &str) -> Self {
        let named = !(tenant.is_empty() && owner.is_empty());
        Self(named.then(|| Arc::new((tenant.into(), owner.into()))))
    }

    /// The tenant.
    pub fn tenant(&self) -> &str {
        self.0.as_ref().map_or("", |names| &names.0)
    }

    /// The owner.
    pub fn owner(&self) -> &str {
        self.0.as_ref().map_or("", |names| &names.1)
    }

    /// The key of a task in this scope.
    pub fn key(&self, id: impl Into<TaskId>) -> Key {
        Key {
            scope: self.clone(),
            id: id.into(),
        }
    }
}

/// The full name of a task.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// Whose it is.
    pub scope: Scope,
    /// Its id.
    pub id: TaskId,
}
