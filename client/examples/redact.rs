//! Prints each line of standard input with a dictionary's keywords masked.
//!
//! `cargo run -p acor --features replica --example redact -- URL KEY`
//!
//! A line that arrives while the replica is not valid is printed as `[withheld]`, with the reason on standard error.

use std::io::{self, BufRead, Write};
use std::process::ExitCode;

use acor::{Client, Filter, Mask, Replica, ReplicaConfig};

/// Connects on the first call at which the dictionary exists. From then on the replica reconnects automatically.
async fn redact_line(replica: &mut Option<Replica>, url: &str, key: &str, line: &[u8]) -> acor::Result<Vec<u8>> {
    let replica = match replica {
        Some(replica) => replica,
        None => replica.insert(Client::connect(url).await?.dictionary(key).replica(ReplicaConfig::default()).await?),
    };
    replica.rewrite(line, &Filter::default(), &Mask::default().into()).await
}

// The replica's tasks run on the runtime's other threads while this one waits for input.
#[tokio::main]
async fn main() -> io::Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [url, key] = &arguments[..] else {
        eprintln!("Usage: redact URL KEY");
        return Ok(ExitCode::from(2));
    };
    let mut replica = None;
    if let Err(reason) = redact_line(&mut replica, url, key, b"").await {
        eprintln!("redact: {reason}");
    }
    for line in io::stdin().lock().split(b'\n') {
        let redacted = redact_line(&mut replica, url, key, &line?).await.unwrap_or_else(|reason| {
            eprintln!("redact: {reason}");
            b"[withheld]".into()
        });
        let mut output = io::stdout().lock();
        output.write_all(&redacted)?;
        output.write_all(b"\n")?;
        output.flush()?;
    }
    Ok(ExitCode::SUCCESS)
}
