//! Prints a dictionary's version each time that it changes.
//!
//! `cargo run -p acor --features replica --example follow -- URL KEY`

use acor::{Client, ReplicaConfig};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [url, key] = &arguments[..] else { return Err("Usage: follow URL KEY".into()) };
    let replica = Client::connect(url.as_str()).await?.dictionary(key).replica(ReplicaConfig::default()).await?;

    let mut snapshot = replica.snapshot().await?;
    loop {
        println!("{} has {} entries", snapshot.version(), snapshot.count());
        snapshot = replica.changed(&snapshot).await?;
    }
}
