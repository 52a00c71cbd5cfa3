//! The cost of normalization and of each scan mode, adversarial text, and many small dictionaries.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;

use acor_engine::{Dictionary, Filter, Ignore, Mask, MatcherConfig, Options, Query, Rewrite, Unit};
use anyhow::{Context, Result};

use crate::engine::{CHUNK_BYTES, MESSAGE_BYTES};
use crate::measure::{Benchmark, print_table_header, time_interleaved};
use crate::peers::{Acor, Matcher, PeerKind, scan_in_chunks};
use crate::workload::{Chunk, Workload, Workloads};

const WORKLOADS: [&str; 5] = ["en-1k", "en-10k", "ioc-100k", "zh-20k", "ru-20k"];

/// Prints the first benchmark's speed, and the others' relative to it.
fn print_relative_speeds(name: &str, bytes: usize, benchmarks: Vec<Benchmark<'_>>) {
    let timings = time_interleaved(benchmarks);
    let ratios: Vec<_> =
        timings[1..].iter().map(|timing| format!("{:.2}", timings[0].seconds / timing.seconds)).collect();
    println!("| {name} | {:.0} | {} |", timings[0].megabytes_per_second(bytes), ratios.join(" | "));
}

pub fn run_normalization(workloads: &Workloads, config: MatcherConfig) -> Result<()> {
    let ignored =
        [Ignore::empty(), Ignore::ACCENTS, Ignore::WIDTH, Ignore::INVISIBLE, Ignore::SPACING, Ignore::IDENTITY];
    print_table_header(
        "Normalizing the original text, relative to the speed of BINARY on lower-cased text",
        "Workload | BINARY, MB/s | Default | ACCENTS | WIDTH | INVISIBLE | SPACING | All four",
    );
    for workload in workloads.load_selected(&WORKLOADS) {
        let workload = workload?;
        let lowercase = workload.to_lowercase();
        let binary = Acor(lowercase.build_warm_dictionary(Options::Binary, config)?, Query::default());
        let build =
            |ignore| Ok(Acor(workload.build_dictionary(Options::CaseInsensitive(ignore), config)?, Query::default()));
        let run_normalization: Vec<_> = ignored.into_iter().map(build).collect::<Result<_>>()?;
        let benchmarks = run_normalization.iter().map(|acor| scan_in_chunks(acor, &workload.text, CHUNK_BYTES));
        let baseline = scan_in_chunks(&binary, &lowercase.text, CHUNK_BYTES);
        print_relative_speeds(&workload.name, workload.text.len(), [baseline].into_iter().chain(benchmarks).collect());
    }
    Ok(())
}

pub fn run_scan_modes(workloads: &Workloads, config: MatcherConfig) -> Result<()> {
    print_table_header(
        "Scan modes, relative to the speed of a plain FIND",
        "Workload | FIND, MB/s | WHOLEWORD | TAG | LONGEST | UNIQUE | UTF16 | MASK | SUBST | Stream of 4 KiB chunks | 2 threads",
    );
    let plain = Query::default;
    for workload in workloads.load_selected(&WORKLOADS) {
        let workload = workload?;
        let (dictionary, text) = (&workload.build_dictionary(Options::default(), config)?, &workload.text[..]);
        let filters = [Filter::default(), Filter::default().whole_word(), Filter::default().tag("t")];
        let queries = filters.map(Query::from).into_iter().chain([
            plain().longest(),
            plain().unique(),
            plain().unit(Unit::Utf16),
        ]);
        let matchers: Vec<_> = queries.map(|query| Acor(dictionary.clone(), query)).collect();
        let mut benchmarks: Vec<_> = matchers.iter().map(|acor| scan_in_chunks(acor, text, CHUNK_BYTES)).collect();
        for rewrite_mode in [Mask::default().into(), Rewrite::Substitute] {
            let rewrite = move |chunk| dictionary.rewrite(chunk, &Filter::default(), &rewrite_mode, usize::MAX).is_ok();
            benchmarks.push(Box::new(move || text.chunks(CHUNK_BYTES).filter(|chunk| rewrite(chunk)).count()));
        }
        benchmarks.push(Box::new(|| count_streamed_matches(dictionary, text).expect("the scan is within the limits")));
        benchmarks.push(Box::new(|| {
            let (mut matches, threads) = (0, NonZeroUsize::MIN.saturating_add(1));
            let scanned = dictionary.scan_on_threads(text, &plain(), threads, |_| increment_count(&mut matches));
            scanned.map(|()| matches).expect("the scan is within the limits")
        }));
        print_relative_speeds(&workload.name, text.len(), benchmarks);
    }
    Ok(())
}

fn increment_count(matches: &mut usize) -> ControlFlow<()> {
    *matches += 1;
    ControlFlow::Continue(())
}

fn count_streamed_matches(dictionary: &Dictionary, text: &[u8]) -> acor_engine::Result<usize> {
    let (query, mut matches) = (Query::default(), 0);
    let mut stream = dictionary.match_stream(&query)?;
    text.chunks(4 << 10).try_for_each(|chunk| stream.push(chunk, |_| increment_count(&mut matches)))?;
    stream.finish(|_| increment_count(&mut matches)).map(|()| matches)
}

pub fn run_adversarial(config: MatcherConfig) -> Result<()> {
    let repeat_to_1_mib = |pattern: &[u8]| pattern.iter().copied().cycle().take(1 << 20).collect::<Vec<u8>>();
    let create_near_misses = |name: &str| -> Result<Workload> {
        let mut workload = Workload::load(name)?.to_lowercase();
        let mut prefixes: Vec<_> = workload.keywords.iter().map(|keyword| &keyword[..keyword.len() - 1]).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut prefixes);
        (workload.text, workload.name) =
            (repeat_to_1_mib(&prefixes.join(&b'#')), format!("{name}, each keyword with a wrong last byte"));
        Ok(workload)
    };
    let common_prefix = "https://example.com/a/long/path/that/every/keyword/shares/";
    let urls = |numbers: std::ops::Range<usize>| {
        numbers.map(|n| format!("{common_prefix}{}", acor_tests::word(n)).into_bytes())
    };
    let runs = |longest: usize| (4..=longest).map(|len| ("a".repeat(len - 1) + "b").into_bytes());
    let en_10k = Workload::load("en-10k")?;
    let cases = [
        create_near_misses("en-10k")?,
        create_near_misses("ioc-100k")?,
        Workload::new(
            "20k URLs, and others with their prefix",
            urls(0..20_000),
            repeat_to_1_mib(&urls(20_000..40_000).flatten().collect::<Vec<_>>()),
        ),
        Workload::new("20k URLs, and that prefix repeated", urls(0..20_000), repeat_to_1_mib(common_prefix.as_bytes())),
        Workload::new("aaab to 40 bytes, and only a", runs(40), repeat_to_1_mib(b"a")),
        Workload::new("aaab to 1,000 bytes, and only a", runs(1000), repeat_to_1_mib(b"a")),
        Workload::new(
            "en-10k with aaab to 40 bytes, and only a",
            runs(40).chain(en_10k.to_lowercase().keywords),
            repeat_to_1_mib(b"a"),
        ),
    ];
    print_table_header("Adversarial text", "Keywords and text | aho-corasick NFA, MB/s | ACOR / NFA");
    for case in cases {
        let nfa = PeerKind::Nfa.build(&case).context("the NFA builds")?;
        let acor = Acor(case.build_warm_dictionary(Options::Binary, config)?, Query::default());
        print_relative_speeds(
            &case.name,
            case.text.len(),
            vec![
                scan_in_chunks(&*nfa.matcher, &case.text, CHUNK_BYTES),
                scan_in_chunks(&acor, &case.text, CHUNK_BYTES),
            ],
        );
    }

    print_table_header(
        "A megabyte of one character, relative to the speed on prose",
        "Options, on en-10k | Prose, MB/s | U+0301 | U+200B | a, U+200B",
    );
    let texts = [
        repeat_to_1_mib(&en_10k.text),
        repeat_to_1_mib("\u{301}".as_bytes()),
        repeat_to_1_mib("\u{200B}".as_bytes()),
        repeat_to_1_mib("a\u{200B}".as_bytes()),
    ];
    for (name, ignore) in [("default", Ignore::empty()), ("ACCENTS, WIDTH, INVISIBLE and SPACING", Ignore::IDENTITY)] {
        let acor = Acor(en_10k.build_dictionary(Options::CaseInsensitive(ignore), config)?, Query::default());
        print_relative_speeds(
            name,
            1 << 20,
            texts.iter().map(|text| scan_in_chunks(&acor, text, usize::MAX)).collect(),
        );
    }
    Ok(())
}

pub fn run_tenants(config: MatcherConfig) -> Result<()> {
    const TENANTS: usize = 1000;
    let (all, mut random) = (Workload::load("en-100k")?.to_lowercase(), fastrand::Rng::with_seed(1));
    let list =
        |_| Workload::new("", (0..1000).map(|_| all.keywords[random.usize(..all.keywords.len())].clone()), Vec::new());
    let lists: Vec<_> = (0..TENANTS).map(list).collect();
    let mut matcher_sets = Vec::new();
    for kind in [PeerKind::Dfa, PeerKind::Nfa, PeerKind::Bytewise, PeerKind::Hyperscan] {
        let matchers: Option<Vec<_>> = lists.iter().map(|list| Some(kind.build(list)?.matcher)).collect();
        matcher_sets.extend(matchers.map(|matchers| (kind.name(), matchers)));
    }
    let acor = |list: &Workload| {
        Ok(Box::new(Acor(list.build_dictionary(Options::Binary, config)?, Query::default())) as Box<dyn Matcher>)
    };
    matcher_sets.push(("ACOR", lists.iter().map(acor).collect::<Result<_>>()?));

    let [chunks, messages] = [CHUNK_BYTES, MESSAGE_BYTES].map(|chunk_bytes| {
        let round_robin = |matchers| -> Benchmark<'_> {
            let (matchers, text, mut spans, mut turn): (&Vec<Box<dyn Matcher>>, _, _, _) =
                (matchers, &all.text, Vec::new(), 0);
            Box::new(move || {
                spans.clear();
                for chunk in text.chunks(chunk_bytes) {
                    turn += 1;
                    matchers[turn % TENANTS].find(Chunk { bytes: chunk, utf8: None }, &mut spans);
                }
                spans.len()
            })
        };
        time_interleaved(matcher_sets.iter().map(|(_, matchers)| round_robin(matchers)).collect())
    });
    print_table_header(
        "1,000 dictionaries of 1,000 keywords, in turn",
        "Matcher | MB per dictionary | MB/s in chunks | MB/s in messages",
    );
    for (index, (name, matchers)) in matcher_sets.iter().enumerate() {
        let [chunks, messages] =
            [&chunks, &messages].map(|timings| timings[index].megabytes_per_second(all.text.len()));
        println!("| {name} | {:.2} | {chunks:.0} | {messages:.0} |", matchers[0].heap_bytes() as f64 / 1e6);
    }
    Ok(())
}
