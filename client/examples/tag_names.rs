//! Tags the names of places in a sentence, on the server.
//!
//! `cargo run -p acor --example tag_names -- URL`

use acor::{Client, Filter, Ignore, Load, Options, Query};

const PLACES: &str = "New York\tUS-NY\tstate\nNew York City\tUS-NYC\tcity\nŁódź\tPL-LCJ\tcity\n";

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::args().nth(1).ok_or("Usage: tag_names URL")?;
    let places = Client::connect(url).await?.dictionary("example:places");
    places.load_with(PLACES, &Load::default().options(Options::CaseInsensitive(Ignore::ACCENTS))).await?;

    let text = "From Lodz to NEW YORK CITY, says a New Yorker.";
    for found in places.find_with(text, &Query::from(Filter::default().whole_word()).longest()).await? {
        println!("{} is the {} {}", &text[found.range], found.tags[0], found.value.unwrap_or_default());
    }
    Ok(())
}
