//! What kind of address this is. Pure: the ranges are IANA's special-purpose lists and the clouds' metadata services.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::{IpNet, Ipv6Net};

/// These hand out a machine's cloud credentials, so no allowance opens them.
static METADATA: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    parse(&["169.254.0.0/16", "168.63.129.16/32", "100.100.100.200/32", "192.0.0.192/32", "fd00:ec2::/32"])
});

static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    parse(&[
        // This network, loopback, private, shared and link-local.
        "0.0.0.0/8",
        "127.0.0.0/8",
        "10.0.0.0/8",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "100.64.0.0/10",
        "169.254.0.0/16",
        // Protocol use, tunnels and anycast services.
        "192.0.0.0/24",
        "192.88.99.0/24",
        "192.31.196.0/24",
        "192.52.193.0/24",
        "192.175.48.0/24",
        "2001::/23",
        "2002::/16",
        "2620:4f:8000::/48",
        // Documentation and benchmarks.
        "192.0.2.0/24",
        "198.51.100.0/24",
        "203.0.113.0/24",
        "198.18.0.0/15",
        "2001:db8::/32",
        "3fff::/20",
        // Multicast, reserved and broadcast.
        "224.0.0.0/4",
        "240.0.0.0/4",
    ])
});

/// Where an organisation runs servers of its own.
pub(crate) static PRIVATE: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    parse(&["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "::1/128", "fc00::/7"])
});

/// All of IPv4, but of IPv6 only global unicast.
static ROUTABLE: LazyLock<Vec<IpNet>> = LazyLock::new(|| parse(&["0.0.0.0/0", "2000::/3"]));

fn parse(ranges: &[&str]) -> Vec<IpNet> {
    ranges.iter().map(|range| range.parse().expect("the ranges above are valid")).collect()
}

pub(crate) fn within(networks: &[IpNet], address: IpAddr) -> bool {
    networks.iter().any(|network| network.contains(&address))
}

/// The address that a packet ends up at: the IPv4 one, where IPv6 only wraps it.
pub(crate) fn unwrapped(address: IpAddr, nat64_prefix: Option<Ipv6Net>) -> IpAddr {
    match address {
        IpAddr::V6(wrapper) if nat64_prefix.is_some_and(|prefix| prefix.contains(&wrapper)) => {
            Ipv4Addr::from_bits(wrapper.to_bits() as u32).into()
        }
        _ => address.to_canonical(),
    }
}

pub(crate) fn is_metadata(address: IpAddr) -> bool {
    within(&METADATA, address)
}

pub(crate) fn is_public(address: IpAddr) -> bool {
    within(&ROUTABLE, address) && !within(&SPECIAL, address) && !is_metadata(address)
}

#[cfg(test)]
mod tests {
    use super::{is_metadata, is_public, unwrapped};

    fn public(address: &str) -> bool {
        is_public(unwrapped(address.parse().unwrap(), None))
    }

    #[test]
    fn each_range_is_closed_from_first_to_last_and_no_further() {
        // The public address before (if any), the first, the last, and the public address after (if any).
        let ranges = "
            -                0.0.0.0        0.255.255.255    1.0.0.0
            9.255.255.255    10.0.0.0       10.255.255.255   11.0.0.0
            100.63.255.255   100.64.0.0     100.127.255.255  100.128.0.0
            126.255.255.255  127.0.0.0      127.255.255.255  128.0.0.0
            168.63.129.15    168.63.129.16  168.63.129.16    168.63.129.17
            169.253.255.255  169.254.0.0    169.254.255.255  169.255.0.0
            172.15.255.255   172.16.0.0     172.31.255.255   172.32.0.0
            191.255.255.255  192.0.0.0      192.0.0.255      192.0.1.0
            192.0.1.255      192.0.2.0      192.0.2.255      192.0.3.0
            192.31.195.255   192.31.196.0   192.31.196.255   192.31.197.0
            192.52.192.255   192.52.193.0   192.52.193.255   192.52.194.0
            192.88.98.255    192.88.99.0    192.88.99.255    192.88.100.0
            192.167.255.255  192.168.0.0    192.168.255.255  192.169.0.0
            192.175.47.255   192.175.48.0   192.175.48.255   192.175.49.0
            198.17.255.255   198.18.0.0     198.19.255.255   198.20.0.0
            198.51.99.255    198.51.100.0   198.51.100.255   198.51.101.0
            203.0.112.255    203.0.113.0    203.0.113.255    203.0.114.0
            223.255.255.255  224.0.0.0      255.255.255.255  -
            -                ::             1fff:ffff::ffff  2000::
            2000:ffff::ffff  2001::         2001:1ff:ffff::  2001:200::
            2001:db7:ffff::  2001:db8::     2001:db8:ffff::  2001:db9::
            2001:ffff::ffff  2002::         2002:ffff::ffff  2003::
            2620:4f:7fff::   2620:4f:8000:: 2620:4f:8000:ffff:: 2620:4f:8001::
            3ffe:ffff::ffff  3fff::         3fff:fff:ffff::  3fff:1000::
            3fff:ffff::ffff  4000::         ffff:ffff::ffff  -";
        for row in ranges.trim().lines() {
            for (address, expected) in row.split_whitespace().zip([true, false, false, true]) {
                assert!(address == "-" || public(address) == expected, "{address}");
            }
        }
    }

    #[test]
    fn a_wrapped_address_is_never_a_way_round() {
        let wrapped = "::1 ::ffff:10.0.0.1 ::8.8.8.8 ::ffff:0:8.8.8.8 64:ff9b::8.8.8.8 2002:a00:1:: fc00::1 fe80::1";
        assert!(!wrapped.split(' ').any(public));
        assert!(public("::ffff:8.8.8.8"));
    }

    #[test]
    fn a_named_nat64_prefix_is_judged_by_the_address_inside() {
        let inside = |address: &str| unwrapped(address.parse().unwrap(), Some("64:ff9b::/96".parse().unwrap()));
        assert!(is_public(inside("64:ff9b::8.8.8.8")));
        assert!(!is_public(inside("64:ff9b::10.0.0.1")));
        assert!(is_metadata(inside("64:ff9b::169.254.169.254")));
    }
}
