//! Who takes part in a row.

use bench_harness::{Binding, Work};

use super::Options;
use super::row::{Against, Cores, Row, Setup, Store, Topology};

/// One column of a row: a server under the load generator, or a client.
pub(super) struct Contestant {
    pub(super) label: &'static str,
    pub(super) role: Role,
    pub(super) binding: Binding,
    pub(super) server: Option<Server>,
    /// The client to measure, if it is not the server that is measured.
    pub(super) client: Option<Library>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Ours,
    /// Another library.
    Peer,
    /// a2akit without the feature that the row is about.
    Baseline,
    /// Shown for scale, and not compared with.
    Floor,
}

/// All that starting a contestant's server depends on.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Server {
    pub(super) library: Library,
    /// The peers serve either gRPC or the other two bindings.
    pub(super) grpc: bool,
    pub(super) setup: Setup,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Library {
    A2akit,
    /// `a2a-server-lf`, `a2a-client-lf` and `a2a-grpc`.
    Official,
    /// `a2a-protocol-server` and `a2a-protocol-client`.
    Protocol,
    /// Bare hyper or tonic.
    Floor,
}

impl Contestant {
    pub(super) fn all(row: &Row, options: &Options) -> Vec<Self> {
        let mut libraries = vec![Library::A2akit];
        if matches!(
            row.against,
            Against::Peers | Against::PeersAndFloor | Against::Clients
        ) {
            // The official SDK has no durable store, and does not verify cards.
            if row.setup.store == Store::Memory && !matches!(row.work, Work::VerifyCard) {
                libraries.push(Library::Official);
            }
            libraries.push(Library::Protocol);
        }
        if row.against == Against::PeersAndFloor {
            libraries.push(Library::Floor);
        }

        let mut all: Vec<_> = libraries
            .into_iter()
            .map(|library| Self::new(row, library, options))
            .collect();
        let mut plain = row.clone();
        (plain.binding, plain.setup.topology) = (Binding::JsonRpc, Topology::Single);
        let baseline = |label| Self {
            label,
            role: Role::Baseline,
            ..Self::new(&plain, Library::A2akit, options)
        };
        match row.against {
            Against::Version10 => all.push(baseline("1.0")),
            Against::Direct => all.push(baseline("direct")),
            _ => {}
        }
        all.retain(|contestant| match contestant.role {
            Role::Ours | Role::Baseline => !options.peers_only,
            Role::Peer | Role::Floor => !options.ours_only,
        });
        all
    }

    fn new(row: &Row, library: Library, options: &Options) -> Self {
        let mut server = Server {
            library,
            grpc: row.binding == Binding::Grpc,
            setup: row.setup,
        };
        let client = (row.against == Against::Clients).then_some(library);
        if client.is_some() {
            // The fastest server keeps a client busiest.
            server.library = if options.peers_only {
                Library::Protocol
            } else {
                Library::A2akit
            };
            server.setup.cores = Cores::Load;
        }
        Self {
            label: library.name(),
            role: match library {
                Library::A2akit => Role::Ours,
                Library::Official | Library::Protocol => Role::Peer,
                Library::Floor => Role::Floor,
            },
            binding: row.binding,
            server: (!matches!(row.work, Work::VerifyCard)).then_some(server),
            client,
        }
    }
}

impl Library {
    /// Also the name of its server's program.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::A2akit => "a2akit",
            Self::Official => "official",
            Self::Protocol => "protocol",
            Self::Floor => "floor",
        }
    }
}
