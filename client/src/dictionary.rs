use std::fmt;
use std::sync::Arc;

use acor_protocol::Options;
use redis::{Cmd, from_redis_value};

use crate::batch::{Batch, Load};
use crate::commands;
use crate::connection::{ConnectionManager, RequestKind};
use crate::error::{Error, Result};
use crate::read::methods::{define_async_methods, with_lookup_methods, with_scan_methods};
use crate::read::operations::Operation;
use crate::read::{Executor, Group, Reader, Scanner};
#[cfg(feature = "replica")]
use crate::replica::{Replica, ReplicaConfig, SubscriptionManager};
use crate::replies::{Info, LoadPreview, Summary};
use crate::text::Text;
use crate::write_methods::define_write_methods;

/// A dictionary on the server. It is cheap to clone.
///
/// Scanning one that does not exist is [`Error::NoDictionary`](crate::Error::NoDictionary), never "no match". Every
/// write carries an ID, so one that is resent after a lost reply is applied at most once.
///
/// ```no_run
/// # async fn redact(client: acor::Client) -> acor::Result<()> {
/// let secrets = client.dictionary("secrets");
/// secrets.load("hunter2\nswordfish\n").await?;
/// assert_eq!(secrets.mask("it is Hunter2").await?, "it is *******");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Dictionary {
    pub(crate) connections: Arc<ConnectionManager>,
    #[cfg(feature = "replica")]
    pub(crate) subscriptions: Arc<SubscriptionManager>,
    pub(crate) key: Arc<[u8]>,
}

impl Dictionary {
    /// Its Redis key.
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// Creates it, empty. It succeeds too if the dictionary exists with these options.
    ///
    /// # Errors
    ///
    /// [`Invalid`](crate::Error::Invalid) if it exists with other options.
    pub async fn create(&self, options: Options) -> Result<()> {
        self.connections.send_request(RequestKind::Write, &commands::create(self.key(), options)).await.map(drop)
    }

    define_write_methods!();
    with_scan_methods!(define_async_methods);
    with_lookup_methods!(define_async_methods);

    /// This dictionary and those at up to 64 other keys, to be scanned as one in an atomic step. In a cluster the keys
    /// must share a hash tag.
    pub fn also(&self, keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Group<Self> {
        Group::new(self.clone(), keys.into_iter().map(|key| Self { key: key.as_ref().into(), ..self.clone() }))
    }

    /// What [`load_with`](Self::load_with) would do. It changes nothing.
    ///
    /// # Errors
    ///
    /// Those of [`load_with`](Self::load_with).
    pub async fn preview_load(&self, list: impl AsRef<[u8]>, options: &Load) -> Result<LoadPreview> {
        let command = commands::preview_load(self.key(), list, options);
        Ok(from_redis_value(self.connections.send_request(RequestKind::Read, &command).await?)?)
    }

    /// The number of entries, which is zero if it does not exist.
    ///
    /// # Errors
    ///
    /// Those of [`info`](Self::info).
    pub async fn count(&self) -> Result<usize> {
        Reader::count(self).await
    }

    /// A digest of the options and the entries, if it exists.
    ///
    /// # Errors
    ///
    /// Those of [`info`](Self::info).
    pub async fn version(&self) -> Result<Option<String>> {
        Reader::version(self).await
    }

    /// Its options, size and state, if it exists.
    ///
    /// # Errors
    ///
    /// [`WrongType`](crate::Error::WrongType) if the key holds another type, or a connection's error.
    pub async fn info(&self) -> Result<Option<Info>> {
        Ok(from_redis_value(self.connections.send_request(RequestKind::Read, &commands::info(self.key())).await?)?)
    }

    /// Downloads the dictionary into this process, and keeps it fresh.
    ///
    /// # Errors
    ///
    /// [`NoDictionary`](crate::Error::NoDictionary) if it does not exist,
    /// [`Incompatible`](crate::Error::Incompatible) if the server's release has another format, or a connection's error.
    #[cfg(feature = "replica")]
    pub async fn replica(&self, config: ReplicaConfig) -> Result<Replica> {
        Replica::start(Arc::clone(&self.connections), &self.subscriptions, Arc::clone(&self.key), config).await
    }

    async fn execute_on_server<O: Operation>(&self, operation: &O, keys: &[&[u8]]) -> Result<O::Output> {
        let command = operation.build_command(keys);
        operation.parse_reply(self.connections.send_request(RequestKind::Read, &command).await?, keys)
    }

    async fn send_write(&self, _id: &str, command: Cmd) -> Result<Summary> {
        self.connections.send_write(&command).await
    }
}

impl Executor for Dictionary {
    async fn execute<O: Operation>(&self, operation: O) -> Result<O::Output> {
        self.execute_on_server(&operation, &[self.key()]).await
    }
}

impl Group<Dictionary> {
    with_scan_methods!(define_async_methods);
}

impl Executor for Group<Dictionary> {
    async fn execute<O: Operation>(&self, operation: O) -> Result<O::Output> {
        let keys: Vec<_> = self.members().iter().map(Dictionary::key).collect();
        let result = self.members()[0].execute_on_server(&operation, &keys).await;
        if matches!(result, Err(Error::NoDictionary)) {
            // The server's message abbreviates and escapes the key, so the members are checked one by one.
            for member in self.members() {
                if matches!(Box::pin(member.contains("")).await, Err(Error::NoDictionary)) {
                    return Err(Error::MissingMember(member.key().into()));
                }
            }
        }
        result
    }
}

impl Scanner for Dictionary {}
impl Reader for Dictionary {}

impl fmt::Debug for Dictionary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Dictionary").field(&Text::new(&self.key)).finish()
    }
}
