//! Plain blocking connections, with replies as JSON so that tests can write them as literals.

use std::collections::{BTreeSet, HashMap};

use redis::{Cmd, Connection, ConnectionLike, FromRedisValue, RedisResult, Value};
use serde_json::{Map, Value as Json, json};

use crate::{WAIT_TIMEOUT, wait_until};

/// A command from a list of arguments.
#[macro_export]
macro_rules! command {
    ($($argument:expr),+ $(,)?) => {{
        let mut command = redis::Cmd::new();
        $(command.arg(&$argument);)+
        command
    }};
}

/// A reply as JSON. An error is `{"error": "CODE text"}`.
pub fn to_json(reply: Value) -> Json {
    match reply {
        Value::Nil => Json::Null,
        Value::Okay => json!("OK"),
        Value::Int(number) => json!(number),
        Value::Boolean(flag) => json!(flag),
        Value::BulkString(bytes) => json!(String::from_utf8_lossy(&bytes)),
        Value::SimpleString(text) | Value::VerbatimString { text, .. } => json!(text),
        Value::Array(items) | Value::Set(items) => items.into_iter().map(to_json).collect(),
        Value::Map(fields) => {
            let name = |name| to_json(name).as_str().unwrap_or_default().to_owned();
            fields.into_iter().map(|(field, value)| (name(field), to_json(value))).collect()
        }
        Value::ServerError(error) => {
            json!({"error": format!("{} {}", error.code(), error.details().unwrap_or_default())})
        }
        other => json!(format!("{other:?}")),
    }
}

fn parse_line(line: &str) -> Cmd {
    command![shlex::split(line).expect("the quotes are balanced")]
}

/// A connection. Its methods panic if it fails.
pub struct TestConnection(pub Connection);

impl TestConnection {
    /// Connects.
    pub fn open(url: &str) -> RedisResult<Self> {
        let connection = redis::Client::open(url)?.get_connection()?;
        connection.set_read_timeout(Some(WAIT_TIMEOUT))?;
        Ok(Self(connection))
    }

    /// Runs a command, whose reply may be an error.
    #[track_caller]
    pub fn call(&mut self, command: Cmd) -> Json {
        to_json(self.0.req_command(&command).expect("the server replies"))
    }

    /// Runs a command that is written as in redis-cli, and whose reply may be an error.
    #[track_caller]
    pub fn try_run(&mut self, line: &str) -> Json {
        self.call(parse_line(line))
    }

    /// Runs commands, separated by ` ; `, that must succeed. Returns the last reply.
    #[track_caller]
    pub fn run(&mut self, lines: &str) -> Json {
        let mut reply = Json::Null;
        for line in lines.split(" ; ") {
            reply = self.try_run(line);
            assert!(reply.get("error").is_none(), "{line}: {reply}");
        }
        reply
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn query<T: FromRedisValue>(&mut self, command: Cmd) -> T {
        command.query(&mut self.0).expect("the command succeeds")
    }

    /// Runs a command that must fail with an error that starts with `code` and contains `cause`.
    #[track_caller]
    pub fn assert_error(&mut self, command: impl Into<CommandLine>, code: &str, cause: &str) {
        let reply = self.call(command.into().0);
        let error = reply["error"].as_str().unwrap_or_default();
        assert!(error.starts_with(code) && error.contains(cause), "expected {code} ... {cause}, got {reply}");
    }

    /// Sends a command without waiting for its reply.
    #[track_caller]
    pub fn send(&mut self, command: impl Into<CommandLine>) {
        self.0.send_packed_command(&command.into().0.get_packed_command()).expect("the connection is open");
    }

    /// Reads the next reply.
    #[track_caller]
    pub fn receive(&mut self) -> Json {
        to_json(self.0.recv_response().expect("the server replies"))
    }

    /// A field of INFO, or an empty string.
    #[track_caller]
    pub fn get_info_field(&mut self, field: &str) -> String {
        let info: String = self.query(command!["INFO", "everything"]);
        info.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap_or_default().to_owned()
    }

    /// A numeric field of INFO.
    #[track_caller]
    pub fn get_info_metric(&mut self, field: &str) -> usize {
        let value = self.get_info_field(field);
        value.parse().unwrap_or_else(|_| panic!("INFO field {field} is {value:?}, not a number"))
    }

    /// A numeric field of ACOR.INFO.
    #[track_caller]
    pub fn get_dictionary_metric(&mut self, key: &str, field: &str) -> usize {
        let fields: HashMap<String, Value> = self.query(command!["ACOR.INFO", key]);
        usize::from_redis_value_ref(&fields[field]).expect("the field is a number")
    }

    /// The options, version and sorted entries of every dictionary in the selected database, by key.
    pub fn get_all_dictionaries(&mut self) -> Map<String, Json> {
        let keys: Vec<String> = self.query(command!["KEYS", "*"]);
        keys.into_iter().filter_map(|key| Some((key.clone(), self.get_dictionary(&key)?))).collect()
    }

    fn get_dictionary(&mut self, key: &str) -> Option<Json> {
        if self.call(command!["TYPE", key]) != "acor-dict" {
            return None;
        }
        let info: HashMap<String, Value> = self.query(command!["ACOR.INFO", key]);
        let (mut cursor, mut entries) = ("0".to_owned(), BTreeSet::new());
        loop {
            let page: Vec<Value>;
            (cursor, page) = self.query(command!["ACOR.SCAN", key, cursor, "COUNT", 10_000]);
            entries.extend(page.into_iter().map(|entry| to_json(entry).to_string()));
            if cursor == "0" {
                let [options, version] = ["options", "version"].map(|field| to_json(info[field].clone()));
                return Some(json!({"options": options, "version": version, "entries": entries}));
            }
        }
    }

    /// Rewrites the AOF, and waits until that has succeeded.
    #[track_caller]
    pub fn rewrite_aof(&mut self) {
        self.run("BGREWRITEAOF");
        wait_until("the AOF rewrite has ended", || self.get_info_metric("aof_rewrite_in_progress") == 0);
        assert_eq!(self.get_info_field("aof_last_bgrewrite_status"), "ok");
    }
}

/// A command, or one written as in redis-cli.
pub struct CommandLine(Cmd);

impl From<Cmd> for CommandLine {
    fn from(command: Cmd) -> Self {
        Self(command)
    }
}

impl From<&str> for CommandLine {
    fn from(line: &str) -> Self {
        Self(parse_line(line))
    }
}

/// A subscription to the channels that match a pattern.
pub struct Subscriber {
    listener: TestConnection,
    publisher: TestConnection,
    /// A private channel for the message that ends a drain.
    end_channel: String,
}

impl Subscriber {
    /// Subscribes.
    pub fn new(server: &crate::Server, pattern: &str) -> Self {
        let (mut listener, end_channel) = (server.connect(), format!("end-{}", fastrand::u64(..)));
        for command in [command!["PSUBSCRIBE", pattern], command!["SUBSCRIBE", end_channel]] {
            listener.send(command);
            listener.receive();
        }
        Self { listener, publisher: server.connect(), end_channel }
    }

    /// The channel and text of each message since the last call.
    pub fn drain(&mut self) -> Vec<(String, String)> {
        // A notification is published one event loop iteration after its write, so wait for that iteration.
        self.publisher.run(&format!("PING ; PING ; PUBLISH {} .", self.end_channel));
        let text = |item: &Json| item.as_str().unwrap_or_default().to_owned();
        let messages = std::iter::repeat_with(|| self.listener.receive());
        messages
            .take_while(|message| message[0] == "pmessage")
            .map(|message| (text(&message[2]), text(&message[3])))
            .collect()
    }
}
