//! A TCP proxy that injects faults into the connections between a client and a server.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use bstr::ByteSlice;

use crate::Server;

/// Which connections a fault applies to, by what the client has sent on them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traffic {
    /// Every connection.
    All,
    /// Connections that have subscribed to a channel.
    Subscriptions,
    /// All other connections.
    Commands,
}

/// What happens to a chunk of the server's output.
#[derive(Clone)]
pub enum Fault {
    /// It is discarded, and the connection stays open.
    Drop,
    /// It is discarded, and the connection is closed.
    Disconnect,
    /// It is held until [`Proxy::clear_faults`].
    Hold,
    /// It is delayed by this duration.
    Delay(Duration),
    /// The rule's pattern in it is replaced by these bytes.
    Replace(Vec<u8>),
}

struct Rule {
    traffic: Traffic,
    pattern: Vec<u8>,
    fault: Fault,
    remaining_count: usize,
}

struct SocketPair {
    sockets: [TcpStream; 2],
    has_subscribed: AtomicBool,
    is_blackholed: AtomicBool,
    is_closed: AtomicBool,
}

impl SocketPair {
    fn carries(&self, traffic: Traffic) -> bool {
        traffic == Traffic::All || (traffic == Traffic::Subscriptions) == self.has_subscribed.load(SeqCst)
    }

    fn close(&self) {
        self.is_closed.store(true, SeqCst);
        for socket in &self.sockets {
            let _already_closed = socket.shutdown(Shutdown::Both);
        }
    }
}

#[derive(Default)]
struct ProxyState {
    pairs: Mutex<Vec<Arc<SocketPair>>>,
    rules: Mutex<Vec<Rule>>,
    fault_count: AtomicUsize,
    /// Incremented by `clear_faults`.
    rule_generation: AtomicUsize,
    accepted_count: AtomicUsize,
    bytes_to_client: AtomicUsize,
    is_stopped: AtomicBool,
}

/// Listens on loopback, and forwards to one server.
pub struct Proxy {
    /// Its port on 127.0.0.1.
    pub port: u16,
    state: Arc<ProxyState>,
}

impl Proxy {
    /// Starts a proxy with no fault rule.
    pub fn start(server: &Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port is free");
        let proxy = Self { port: listener.local_addr().expect("it is bound").port(), state: Arc::default() };
        let (state, target) = (Arc::clone(&proxy.state), server.port);
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !state.is_stopped.load(SeqCst)) {
                state.accepted_count.fetch_add(1, SeqCst);
                let Ok(server) = TcpStream::connect(("127.0.0.1", target)) else { continue };
                let (has_subscribed, is_blackholed, is_closed) = Default::default();
                let pair = Arc::new(SocketPair { sockets: [client, server], has_subscribed, is_blackholed, is_closed });
                state.pairs.lock().unwrap().push(Arc::clone(&pair));
                for from in 0..2 {
                    let (state, pair) = (Arc::clone(&state), Arc::clone(&pair));
                    thread::spawn(move || state.forward(&pair, from));
                }
            }
        });
        proxy
    }

    /// Its address, for redis-rs.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}/", self.port)
    }

    /// Applies `fault` to the next `count` chunks of the server's output that contain `pattern`.
    pub fn inject_fault(&self, traffic: Traffic, pattern: impl Into<Vec<u8>>, fault: Fault, count: usize) {
        self.state.rules.lock().unwrap().push(Rule { traffic, pattern: pattern.into(), fault, remaining_count: count });
    }

    /// Removes the rules, and releases held chunks. Blackholed connections stay blackholed.
    pub fn clear_faults(&self) {
        self.state.rules.lock().unwrap().clear();
        self.state.rule_generation.fetch_add(1, SeqCst);
    }

    /// Closes the current connections.
    pub fn close_connections(&self, traffic: Traffic) {
        self.select_pairs(traffic).iter().for_each(|pair| pair.close());
    }

    /// Leaves the current connections half open: all data is discarded, and neither end is notified.
    pub fn blackhole(&self, traffic: Traffic) {
        self.select_pairs(traffic).iter().for_each(|pair| pair.is_blackholed.store(true, SeqCst));
    }

    /// The number of open connections.
    pub fn open_connection_count(&self) -> usize {
        self.select_pairs(Traffic::All).len()
    }

    /// The total number of accepted connections.
    pub fn accepted_connection_count(&self) -> usize {
        self.state.accepted_count.load(SeqCst)
    }

    /// The total number of injected faults.
    pub fn injected_fault_count(&self) -> usize {
        self.state.fault_count.load(SeqCst)
    }

    /// The total number of bytes sent to clients.
    pub fn bytes_to_client(&self) -> usize {
        self.state.bytes_to_client.load(SeqCst)
    }

    fn select_pairs(&self, traffic: Traffic) -> Vec<Arc<SocketPair>> {
        let mut pairs = self.state.pairs.lock().unwrap();
        pairs.retain(|pair| !pair.is_closed.load(SeqCst));
        pairs.iter().filter(|pair| pair.carries(traffic)).cloned().collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.is_stopped.store(true, SeqCst);
        self.clear_faults();
        self.close_connections(Traffic::All);
        let _wakes_the_listener = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl ProxyState {
    fn forward(&self, pair: &SocketPair, from: usize) {
        let (mut source, mut sink, mut buffer) = (&pair.sockets[from], &pair.sockets[1 - from], vec![0; 1 << 16]);
        let _may_be_closed = sink.set_nodelay(true);
        while let Ok(len @ 1..) = source.read(&mut buffer) {
            let mut chunk = buffer[..len].to_vec();
            if pair.is_blackholed.load(SeqCst) {
                continue;
            }
            if from == 0 {
                pair.has_subscribed.fetch_or(chunk.contains_str("SUBSCRIBE"), SeqCst);
            } else {
                self.apply_rules(pair, &mut chunk);
                self.bytes_to_client.fetch_add(chunk.len(), SeqCst);
            }
            if sink.write_all(&chunk).is_err() {
                break;
            }
        }
        if from == 0 || !pair.is_blackholed.load(SeqCst) {
            pair.close();
        }
    }

    fn apply_rules(&self, pair: &SocketPair, chunk: &mut Vec<u8>) {
        let (generation, mut rules) = (self.rule_generation.load(SeqCst), self.rules.lock().unwrap());
        let is_applicable = |rule: &&mut Rule| {
            rule.remaining_count > 0 && pair.carries(rule.traffic) && chunk.contains_str(&rule.pattern)
        };
        let Some(rule) = rules.iter_mut().find(is_applicable) else { return };
        rule.remaining_count -= 1;
        let (fault, pattern) = (rule.fault.clone(), rule.pattern.clone());
        drop(rules);
        self.fault_count.fetch_add(1, SeqCst);
        match fault {
            Fault::Drop => chunk.clear(),
            Fault::Disconnect => pair.close(),
            Fault::Hold => {
                while self.rule_generation.load(SeqCst) == generation {
                    thread::sleep(Duration::from_millis(1));
                }
            }
            Fault::Delay(delay) => thread::sleep(delay),
            Fault::Replace(bytes) => *chunk = chunk.replace(pattern, bytes),
        }
    }
}
