//! Times ACOR beside its peers and baselines. Run it through `scripts/bench`.

mod chart;
mod cli;
mod engine;
#[cfg(feature = "hyperscan")]
mod hyperscan;
mod list_formats;
mod load;
mod measure;
mod moderation;
mod options;
mod peers;
mod replica;
mod serving;
mod stalls;
mod whole_words;
mod workload;
mod writes;

use std::path::PathBuf;

use acor_engine::{Isa, MatcherConfig, MatcherKind};
use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use crate::workload::Workloads;

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// The engine beside aho-corasick, daachorse and Hyperscan.
    Engine,
    /// WHOLEWORD LONGEST beside the peers.
    WholeWords,
    /// Each of the engine's kernels and matchers, without the peers.
    Matchers,
    /// Folding, filters, rewriting, streams and threads.
    Options,
    /// Adversarial text.
    Adversarial,
    /// A thousand small dictionaries.
    Tenants,
    /// Scans through a server, beside SET and beside the peers.
    Serving,
    /// Every command, at two sizes.
    Commands,
    /// Single writes, and scans beside them.
    Writes,
    /// Large loads.
    Loads,
    /// A million rows in each list format, beside a plain list.
    ListFormats,
    /// How long expensive commands hold the server's main thread. It needs Linux.
    Stalls,
    /// IGNORE OBFUSCATION beside rustrict and obscenity: accuracy, ambiguous text and speed.
    Moderation,
    /// The client and its replica.
    Replica,
    /// The acor program beside ripgrep, which must be on the PATH.
    Cli,
}

#[derive(Parser)]
#[command(name = "scripts/bench")]
struct Arguments {
    /// Your own keywords, one a line, in place of the workloads.
    #[arg(requires = "text")]
    keys: Option<PathBuf>,
    /// The text to look for them in.
    text: Option<PathBuf>,
    /// What to time.
    #[arg(long, value_delimiter = ',', default_value = "engine")]
    suite: Vec<Suite>,
    /// Only these workloads.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Also build the peers that are far from the fastest on large lists. This adds minutes.
    #[arg(long)]
    all_peers: bool,
    /// The instruction set for the suites that run in this process: avx512, avx2 or portable.
    #[arg(long)]
    kernel: Option<String>,
    /// Where the engine suite draws its chart, as SVG.
    #[arg(long)]
    chart: Option<PathBuf>,
    #[arg(long, hide = true)]
    follow: Option<String>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if let Some(url) = &arguments.follow {
        return replica::follow(url);
    }
    let isa = Isa::available().find(|isa| arguments.kernel.as_ref().is_none_or(|name| name == isa.name()));
    let config = MatcherConfig {
        isa: isa.context("--kernel names an instruction set that this CPU does not support")?,
        kind: MatcherKind::Automatic,
        ..MatcherConfig::default()
    };
    let workloads = Workloads {
        includes_all_peers: arguments.all_peers,
        custom: arguments.keys.zip(arguments.text),
        only: arguments.only,
    };
    arguments.suite.iter().try_for_each(|suite| match suite {
        Suite::Engine => engine::compare_with_peers(&workloads, config, arguments.chart.as_deref()),
        Suite::WholeWords => whole_words::compare_with_peers(&workloads, config),
        Suite::Matchers => engine::compare_matchers(&workloads, config),
        Suite::Options => {
            options::run_normalization(&workloads, config).and_then(|()| options::run_scan_modes(&workloads, config))
        }
        Suite::Adversarial => options::run_adversarial(config),
        Suite::Tenants => options::run_tenants(config),
        Suite::Serving => serving::run_messages().and_then(|()| serving::run_large_texts(&workloads)),
        Suite::Commands => serving::run_commands(),
        Suite::Writes => writes::run_single_writes().and_then(|()| writes::run_scans_during_writes()),
        Suite::Loads => writes::run_loads(),
        Suite::ListFormats => list_formats::compare_formats(),
        Suite::Stalls => {
            stalls::run_stalls(&workloads.only);
            Ok(())
        }
        Suite::Cli => cli::compare_with_ripgrep(&workloads),
        Suite::Moderation => moderation::run_suite(config),
        Suite::Replica => replica::run_propagation().and_then(|()| replica::run_reads()),
    })
}
