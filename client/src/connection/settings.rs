use std::time::Duration;

use redis::{ConnectionAddr, ConnectionInfo};

use crate::error::Result;

/// Long enough to outlast a fork or a slow command of another client, short enough to report a dead server.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
/// Allows for a 4 Mbit/s network, and for the server's parsing of a large list.
const TIMEOUT_PER_REQUEST_BYTE: Duration = Duration::from_micros(2);

/// What a `ClientBuilder` configures.
#[derive(Clone)]
pub struct Settings {
    pub timeout: Duration,
    #[cfg(feature = "tls-no-provider")]
    pub certificates: Option<redis::TlsCertificates>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeout: DEFAULT_TIMEOUT,
            #[cfg(feature = "tls-no-provider")]
            certificates: None,
        }
    }
}

impl Settings {
    pub fn get_reply_timeout(&self, request_bytes: usize) -> Duration {
        self.timeout.saturating_add(TIMEOUT_PER_REQUEST_BYTE * u32::try_from(request_bytes).unwrap_or(u32::MAX))
    }

    /// Adds the TCP and TLS settings to a server's address.
    pub fn configure_server(&self, server: ConnectionInfo) -> Result<ConnectionInfo> {
        if matches!(server.addr(), ConnectionAddr::TcpTls { .. }) {
            ensure_crypto_provider()?;
        }
        let tcp_settings = server.tcp_settings().clone().set_nodelay(true);
        let server = server.set_tcp_settings(tcp_settings);
        #[cfg(feature = "tls-no-provider")]
        if let Some(certificates) = &self.certificates {
            return Ok(redis::Client::build_with_tls(server, certificates.clone())?.get_connection_info().clone());
        }
        Ok(server)
    }
}

/// redis-rs uses the process's default provider. If none is installed, rustls panics unless the build has exactly one.
fn ensure_crypto_provider() -> Result<()> {
    // The installation fails if the program has installed a provider, which then takes precedence.
    #[cfg(feature = "tls")]
    #[allow(deprecated, reason = "enabling aws-lc-rs instead would make rustls panic in programs that use ring")]
    drop(rustls::crypto::ring::default_provider().install_default());
    #[cfg(feature = "tls-no-provider")]
    if rustls::crypto::CryptoProvider::get_default().is_none() {
        return Err(crate::error::Error::Invalid(
            "no rustls provider is installed: call `CryptoProvider::install_default`, or enable the `tls` feature"
                .into(),
        ));
    }
    Ok(())
}
