//! The address of `--listen`, for the commands that serve metrics.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};

use anyhow::Result;
use wirejudge_report::Server;

use crate::console;

const DEFAULT: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 9464));

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = match text.strip_prefix("localhost:") {
        Some(port) => port.parse().ok().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port))),
        None => text.parse().ok(),
    };
    address.ok_or("write an IP address and a port: 127.0.0.1:9464 for this machine alone, or [::]:9464 for everyone")
}

/// Whoever did not ask for metrics is not stopped by a second probe that has the port.
pub fn bind(address: Option<SocketAddr>) -> Result<Option<Server>> {
    match Server::bind(address.unwrap_or(DEFAULT)) {
        Err(error) if address.is_none() => {
            console::warn(&format!("going on without metrics: {error}"));
            Ok(None)
        }
        bound => Ok(Some(bound?)),
    }
}
