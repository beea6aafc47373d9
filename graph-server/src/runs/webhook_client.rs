//! Posts to the addresses that clients name, and keeps them from reaching the server's own network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Url, header, redirect};
use stepgraph::NodeResult;

const MAX_URL: usize = 2048;

/// How long the check of a new run waits for a name, and how long a delivery may take.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

const NOT_PUBLIC: &str = "its address is not a public one";

/// Checks the webhook of a new run. A name that cannot be resolved now is left to the delivery.
pub(super) async fn check(url: &str, allows_private: bool) -> Result<(), &'static str> {
    let url = parse(url, allows_private)?;
    let Some(name) = url.domain().filter(|_| !allows_private) else {
        return Ok(());
    };
    match tokio::time::timeout(LOOKUP_TIMEOUT, look_up(name)).await {
        Ok(Ok(addresses)) if !are_public(&addresses) => Err(NOT_PUBLIC),
        _ => Ok(()),
    }
}

/// Refuses what can be refused without resolving a name.
fn parse(text: &str, allows_private: bool) -> Result<Url, &'static str> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url
        .filter(|_| text.len() <= MAX_URL)
        .ok_or("it is not an HTTP or HTTPS address of at most 2,048 bytes")?;
    // The parser has brought every way of writing an address into its usual form.
    let host = url.host_str().unwrap_or_default();
    let is_private = match host.trim_matches(['[', ']']).parse() {
        Ok(address) => !is_public(address),
        Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    };
    if is_private && !allows_private {
        Err(NOT_PUBLIC)
    } else {
        Ok(url)
    }
}

/// Makes one attempt. Only a status of 2xx is a delivery, so a redirect is not.
pub(super) async fn post(
    client: &Client,
    url: &str,
    allows_private: bool,
    body: String,
) -> NodeResult<()> {
    let request = client.post(parse(url, allows_private)?);
    let request = request
        .header(header::CONTENT_TYPE, "application/json")
        .body(body);
    // The address may hold a secret, and errors are stored and logged.
    let status = request
        .send()
        .await
        .map_err(reqwest::Error::without_url)?
        .status();
    if status.is_success() {
        Ok(())
    } else {
        Err(format!("the webhook answered {status}").into())
    }
}

pub(super) fn client(allows_private: bool) -> reqwest::Result<Client> {
    // A proxy would resolve names itself, out of reach of the check.
    let client = Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .timeout(DELIVERY_TIMEOUT);
    if allows_private {
        client.build()
    } else {
        client.dns_resolver(PublicResolver).build()
    }
}

/// The connection is made to the very addresses that were checked, so a name cannot change between.
struct PublicResolver;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses = look_up(name.as_str()).await?;
            if !are_public(&addresses) {
                return Err(NOT_PUBLIC.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

async fn look_up(name: &str) -> std::io::Result<Vec<SocketAddr>> {
    Ok(tokio::net::lookup_host((name, 0)).await?.collect())
}

fn are_public(addresses: &[SocketAddr]) -> bool {
    addresses.iter().all(|address| is_public(address.ip()))
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // "This network", carriers' shared range, protocol assignments, benchmarks, multicast and above.
    let is_special = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    let is_local = address.is_loopback() || address.is_private() || address.is_link_local();
    !(is_special || is_local || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address within.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(((u32::from(high) << 16) | u32::from(low)).into())
        }
        // Protocol assignments, such as Teredo, and documentation.
        [0x2001, 0..=0x1ff | 0xdb8, ..] => false,
        [first, ..] => (0x2000..0x3fff).contains(&first),
    }
}

/// These only parse addresses and resolve `localhost`. None makes a connection.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_pass_however_they_are_written() {
        let private = "127.0.0.1 2130706433 0x7f.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 \
            224.0.0.1 [::1] [::] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [fd00::1] [fe80::1] \
            localhost LOCALHOST. app.localhost user@127.0.0.1";
        for host in private.split_whitespace() {
            let url = format!("http://{host}:81/hook");
            assert_eq!(parse(&url, false), Err(NOT_PUBLIC), "{host}");
            assert!(parse(&url, true).is_ok(), "{host}");
        }
        for host in ["example.com", "11.0.0.1", "[2600::1]", "[64:ff9b::b00:1]"] {
            assert!(
                parse(&format!("https://{host}/hook"), false).is_ok(),
                "{host}"
            );
        }
        for url in ["/hook", "file:///hook", "ftp://example.com"] {
            assert!(parse(url, true).is_err(), "{url}");
        }
    }

    #[tokio::test]
    async fn a_name_is_refused_for_what_it_resolves_to() {
        let resolved = PublicResolver.resolve("localhost".parse().unwrap()).await;
        assert_eq!(resolved.err().unwrap().to_string(), NOT_PUBLIC);
    }
}
