//! Keeping requests whose URL a stranger chose out of private networks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use a2akit_core::{Error, ErrorKind, Result};
use http::uri::Authority;
use ipnet::{IpNet, Ipv4Net, Ipv6Net};

const SPECIAL_V4: [Ipv4Net; 16] = [
    v4([0, 0, 0, 0], 8),        // "this network", which reaches loopback
    v4([10, 0, 0, 0], 8),       // private
    v4([100, 64, 0, 0], 10),    // carrier-grade NAT
    v4([127, 0, 0, 0], 8),      // loopback
    v4([168, 63, 129, 16], 32), // Azure's host agent
    v4([169, 254, 0, 0], 16),   // link-local, with most clouds' metadata
    v4([172, 16, 0, 0], 12),    // private
    v4([192, 0, 0, 0], 24),     // protocol assignments
    v4([192, 0, 2, 0], 24),     // documentation
    v4([192, 88, 99, 0], 24),   // 6to4 relays
    v4([192, 168, 0, 0], 16),   // private
    v4([198, 18, 0, 0], 15),    // benchmarking
    v4([198, 51, 100, 0], 24),  // documentation
    v4([203, 0, 113, 0], 24),   // documentation
    v4([224, 0, 0, 0], 4),      // multicast
    v4([240, 0, 0, 0], 4),      // reserved, and broadcast
];

const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const SPECIAL_V6: [Ipv6Net; 4] = [
    v6(0x2001, 0, 23),     // protocol assignments, with Teredo
    v6(0x2001, 0xdb8, 32), // documentation
    v6(0x2002, 0, 16),     // 6to4, which wraps any IPv4 address
    v6(0x3fff, 0, 20),     // documentation
];

/// Admits public addresses, and the private ones that it has been given.
#[derive(Clone, Default)]
pub(super) struct Guard {
    names: Vec<String>,
    networks: Vec<IpNet>,
}

impl Guard {
    pub(super) fn allow(&mut self, entry: &str) -> Result<()> {
        let entry = entry.trim();
        let address = entry.trim_matches(['[', ']']).parse::<IpAddr>();
        let is_name = |name: Authority| name.host() == entry && !entry.contains('*');
        if let Ok(network) = address.map(IpNet::from).or_else(|_| entry.parse()) {
            self.networks.push(network);
        } else if entry.parse().is_ok_and(is_name) {
            self.names.push(entry.to_ascii_lowercase());
        } else {
            let message = format!("{entry:?} is not a host name, an address or a network");
            return Err(Error::new(ErrorKind::InvalidParams, message));
        }
        Ok(())
    }

    /// False for a host that is known, without resolving it, to have no address that is admitted.
    pub(super) fn may_resolve(&self, host: &str) -> bool {
        if let Ok(address) = host.parse() {
            return self.admits(host, address);
        }
        let last_label = host.trim_end_matches('.').rsplit('.').next();
        match last_label.unwrap_or_default() {
            "localhost" => [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
                .into_iter()
                .any(|address| self.admits(host, address)),
            // Resolvers read `2130706433` and `0x7f.1` as addresses. No public name ends that way.
            label if label.starts_with(|c: char| c.is_ascii_digit()) => self.names_host(host),
            _ => true,
        }
    }

    pub(super) fn admits(&self, host: &str, address: IpAddr) -> bool {
        let address = address.to_canonical();
        is_public(address)
            || self.names_host(host)
            || self.networks.iter().any(|open| open.contains(&address))
    }

    fn names_host(&self, host: &str) -> bool {
        self.names.iter().any(|name| name == host)
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) => {
            GLOBAL_V6.contains(&address) && !SPECIAL_V6.iter().any(|range| range.contains(&address))
        }
    }
}

const fn v4([a, b, c, d]: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6(first: u16, second: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), prefix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_hosts_pass() {
        let refused = "0.0.0.0 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 127.9.9.9 \
            168.63.129.16 169.254.169.254 172.16.0.1 172.31.255.255 192.0.0.192 192.168.1.1 \
            198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 \
            ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2001:db8::1 2002:7f00:1:: fc00::1 \
            fd00:ec2::254 fe80::1 fec0::1 ff02::1 localhost localhost. a.localhost 2130706433 \
            0x7f.1 127.1 0177.0.0.1";
        let admitted = "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 \
            223.255.255.255 ::ffff:1.1.1.1 64:ff9b::101:101 2606:4700::1 example.com 1.example";
        for (hosts, passes) in [(refused, false), (admitted, true)] {
            for host in hosts.split_whitespace() {
                assert_eq!(Guard::default().may_resolve(host), passes, "{host}");
            }
        }
    }

    #[test]
    fn a_name_is_judged_by_the_address_that_it_resolves_to() {
        let mut guard = Guard::default();
        let private = "10.1.2.3".parse().unwrap();
        assert!(!guard.admits("hooks.example", private));
        guard.allow("Hooks.example").unwrap();
        assert!(guard.admits("hooks.example", private));
        assert!(!guard.admits("other.example", private));
    }

    #[test]
    fn the_allow_list_opens_only_what_it_names() {
        let mut guard = Guard::default();
        for entry in ["10.1.0.0/16", "[::1]"] {
            guard.allow(entry).unwrap();
        }
        for host in ["10.1.255.1", "::ffff:10.1.0.1", "::1", "localhost"] {
            assert!(guard.may_resolve(host), "{host}");
        }
        for host in ["10.2.0.1", "127.0.0.1"] {
            assert!(!guard.may_resolve(host), "{host}");
        }
        for entry in [
            "",
            "10.0.0.0/33",
            "http://a.example",
            "a.example:80",
            "*.example",
        ] {
            assert!(guard.allow(entry).is_err(), "{entry}");
        }
    }
}
