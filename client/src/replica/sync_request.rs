//! The requests and replies of ACOR.SYNC.

use std::sync::Arc;

use acor_engine::format;
use acor_protocol::tokens::{self, command};
use acor_protocol::{Version, sync};
use redis::{Cmd, FromRedisValue, Value};

use crate::commands::start_command;
use crate::connection::{ConnectionManager, RequestKind};
use crate::error::{Error, Result};

/// A poll's reply includes deltas up to this size. Larger ones would delay the other replicas' polls.
const MAX_POLL_BYTES: usize = 2 << 10;

/// The dictionary on the server that a replica follows.
#[derive(Clone)]
pub struct SyncSource {
    pub connections: Arc<ConnectionManager>,
    pub key: Arc<[u8]>,
}

pub struct SnapshotChunk {
    pub bytes: Vec<u8>,
    /// `None` after the last chunk.
    pub next_position: Option<Vec<u8>>,
}

pub struct SyncReply {
    pub server_version: Version,
    pub changes: Changes,
}

pub enum Changes {
    /// The caller's version is current, or the changes exceed a poll's size limit.
    Omitted,
    /// `reached` equals the caller's version if the chunks end in the middle of a write.
    Deltas {
        reached: Version,
        chunks: Vec<Vec<u8>>,
    },
    Snapshot {
        header: Vec<u8>,
        first_chunk: SnapshotChunk,
    },
}

impl SyncSource {
    /// Checks whether `version` is current.
    pub async fn poll_version(&self, version: Version) -> Result<SyncReply> {
        let request = self.build_request(Some(version)).arg(tokens::MAXBYTES).arg(MAX_POLL_BYTES).take();
        self.send_request(RequestKind::Poll, &request, parse_reply).await
    }

    /// Fetches the changes since `version`, except for their first `skipped_chunks`. Without a version, a snapshot.
    pub async fn fetch_changes(&self, version: Option<Version>, skipped_chunks: usize) -> Result<SyncReply> {
        let skip = (skipped_chunks > 0).then_some((tokens::SKIP, skipped_chunks));
        self.send_request(RequestKind::Transfer, self.build_request(version).arg(skip), parse_reply).await
    }

    pub async fn fetch_snapshot_chunk(&self, version: Version, position: &[u8]) -> Result<SnapshotChunk> {
        let request = self.build_request(Some(version)).arg(tokens::FROM).arg(position).take();
        self.send_request(RequestKind::Transfer, &request, |reply| ReplyItems::new(reply)?.next_chunk()).await
    }

    fn build_request(&self, version: Option<Version>) -> Cmd {
        start_command(command::SYNC, &self.key).arg(version.map(Version::to_hex).as_ref()).take()
    }

    /// Retries once on a new connection, because losing an idle connection says nothing about the server.
    async fn send_request<T>(&self, kind: RequestKind, request: &Cmd, parse: fn(Value) -> Result<T>) -> Result<T> {
        match self.connections.send_once(kind, request, parse).await {
            Err(error) if error.needs_new_connection() => self.connections.send_once(kind, request, parse).await,
            result => result,
        }
    }
}

fn parse_reply(reply: Value) -> Result<SyncReply> {
    let mut items = ReplyItems::new(reply)?;
    // Every release's reply starts with these two items.
    let (format, folding_revision) = (items.next_item("format")?, items.next_item("folding revision")?);
    format::check_compatible(format, folding_revision).map_err(Error::from_engine)?;
    if items.next_item::<String>("role")? != sync::PRIMARY {
        return Err(Error::NotPrimary);
    }
    let server_version = items.next_version()?;
    let changes = match items.next_item::<String>("kind")?.as_str() {
        sync::CURRENT | sync::BEHIND => Changes::Omitted,
        sync::DELTAS => Changes::Deltas { reached: items.next_version()?, chunks: items.next_item("deltas")? },
        sync::SNAPSHOT => Changes::Snapshot { header: items.next_item("header")?, first_chunk: items.next_chunk()? },
        _ => return Err(build_reply_error("kind")),
    };
    Ok(SyncReply { server_version, changes })
}

pub fn build_reply_error(item_name: &str) -> Error {
    Error::Corrupt(format!("the reply to ACOR.SYNC has no valid {item_name}"))
}

struct ReplyItems(std::vec::IntoIter<Value>);

impl ReplyItems {
    fn new(reply: Value) -> Result<Self> {
        Ok(Self(Option::<Vec<Value>>::from_redis_value(reply)?.ok_or(Error::NoDictionary)?.into_iter()))
    }

    fn next_item<T: FromRedisValue>(&mut self, name: &str) -> Result<T> {
        self.0.next().and_then(|item| T::from_redis_value(item).ok()).ok_or_else(|| build_reply_error(name))
    }

    fn next_version(&mut self) -> Result<Version> {
        Version::from_hex(&self.next_item::<Vec<u8>>("version")?).ok_or_else(|| build_reply_error("version"))
    }

    fn next_chunk(&mut self) -> Result<SnapshotChunk> {
        Ok(SnapshotChunk { bytes: self.next_item("chunk")?, next_position: self.next_item("position")? })
    }
}
