//! A load generator that leaves the CPU to the server: requests are packed beforehand, and replies only counted.

use std::io::{Read, Write};
use std::net::TcpStream;

use acor_tests::Server;
use redis::Cmd;

use crate::measure::Benchmark;

const PONG: &[u8] = b"+PONG\r\n";

fn connect(server: &Server) -> TcpStream {
    let socket = TcpStream::connect(("127.0.0.1", server.port)).expect("the server accepts the request");
    socket.set_nodelay(true).expect("the socket is open");
    socket
}

/// Sends all of the commands, `depth` at a time on each of `clients` connections. Their replies must not change in size.
pub fn replay(
    server: &Server,
    commands: impl Iterator<Item = Cmd>,
    clients: usize,
    depth: usize,
) -> Benchmark<'static> {
    let packed: Vec<_> = commands.map(|command| command.get_packed_command()).collect();
    let (mut sockets, mut buffer): (Vec<_>, _) = ((0..clients).map(|_| connect(server)).collect(), vec![0; 8 << 20]);
    let mut measure_reply_len = |requests: &[Vec<u8>]| {
        let (batch, mut len) = (requests.concat(), 0);
        sockets[0].write_all(&[&batch[..], b"PING\r\n"].concat()).expect("the server accepts the request");
        while !buffer[..len].ends_with(PONG) {
            len += sockets[0].read(&mut buffer[len..]).ok().filter(|&read| read > 0).expect("the server replies");
        }
        assert_ne!(buffer[0], b'-', "{}", String::from_utf8_lossy(&buffer[..len]));
        (batch, len - PONG.len())
    };
    let batches: Vec<_> = packed.chunks(depth).map(&mut measure_reply_len).collect();
    Box::new(move || {
        for round in batches.chunks(clients) {
            for (socket, (batch, _)) in sockets.iter_mut().zip(round) {
                socket.write_all(batch).expect("the server accepts the request");
            }
            for (socket, &(_, reply_len)) in sockets.iter_mut().zip(round) {
                socket.read_exact(&mut buffer[..reply_len]).expect("the server replies");
            }
        }
        batches.len()
    })
}
