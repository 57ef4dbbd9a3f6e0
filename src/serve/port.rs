//! Choosing the loopback port of a server that mmbt starts.
//!
//! A server may bind its port minutes after it was told the number. A program that got the port in
//! between would answer in the server's place.

use crate::base::{Error, Result};
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

const FIRST_UNPRIVILEGED: u16 = 1024;

/// A port that no other replica or build will choose while this lives.
pub struct Port {
    pub number: u16,
    /// An abstract socket: all of them see it, and it ends with this process.
    _claim: UnixDatagram,
}

impl Port {
    pub fn claim() -> Result<Self> {
        Self::first_free(candidates(handed_out()))
    }

    fn first_free(candidates: impl IntoIterator<Item = u16>) -> Result<Self> {
        for number in candidates {
            let address = SocketAddr::from_abstract_name(format!("mmbt-port-{number}"))?;
            let _claim = match UnixDatagram::bind_addr(&address) {
                Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => continue,
                claim => claim?,
            };

            // Without SO_REUSEADDR, which the server may not set either.
            let socket = tokio::net::TcpSocket::new_v4()?;
            if socket.bind((Ipv4Addr::LOCALHOST, number).into()).is_ok() {
                return Ok(Self { number, _claim });
            }
        }
        Err(Error::failed("no port of 127.0.0.1 is free for the server")
            .hint("see that the loopback interface is up"))
    }
}

/// The ports that the kernel gives to connections, and to programs that ask for any.
fn handed_out() -> RangeInclusive<u16> {
    let setting =
        std::fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
    let bounds: Vec<u16> = setting.split_whitespace().flat_map(str::parse).collect();
    match bounds[..] {
        [first, last] => first..=last,
        _ => 32768..=60999,
    }
}

/// Those above `handed_out` come first, since services have their usual ports below it.
fn candidates(handed_out: RangeInclusive<u16>) -> Vec<u16> {
    let mut ports: Vec<_> = (FIRST_UNPRIVILEGED..=u16::MAX).collect();
    fastrand::shuffle(&mut ports);
    ports.sort_by_key(|port| (handed_out.contains(port), port < handed_out.start()));
    ports
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_that_the_kernel_hands_out_come_last() {
        let usual = candidates(32768..=60999);
        assert!(usual[..4536].iter().all(|port| *port > 60999));
        assert!(
            usual[4536..][..31744]
                .iter()
                .all(|port| (1024..32768).contains(port))
        );
        assert_eq!(candidates(1025..=65535)[0], 1024);
        assert_eq!(candidates(1024..=65535).len(), 64512);
    }

    #[test]
    fn a_port_that_is_claimed_or_bound_is_passed_over() {
        let claimed = Port::claim().unwrap();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let taken = [claimed.number, listener.local_addr().unwrap().port()];
        assert!(Port::first_free(taken).is_err());
        let next = Port::first_free(taken.into_iter().chain(candidates(handed_out()))).unwrap();
        assert!(!taken.contains(&next.number));
    }
}
