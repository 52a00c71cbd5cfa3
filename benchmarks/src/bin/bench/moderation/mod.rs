//! IGNORE OBFUSCATION beside rustrict and obscenity: accuracy on labelled texts, speed, and ambiguous text.

mod peers;

use std::fs;

use acor_engine::{Dictionary, Filter, Ignore, MatcherConfig, Options, Query};
use anyhow::{Context, Result};

use self::peers::{Rustrict, get_data_directory, run_obscenity};
use crate::measure::{Benchmark, measure_seconds, print_table_header, time_one_turn};
use crate::workload::{Workload, split_into_chunks};

const OBFUSCATION: Options = Options::CaseInsensitive(Ignore::OBFUSCATION);
const LIST_NAME: &str = "ldnoobw-en";
const TEXT_SETS: [&str; 9] = [
    "evasion",
    "positive",
    "surge",
    "negative",
    "wamerican",
    "fortunes-ru",
    "fortunes-de",
    "fortunes-pl",
    "fortunes-zh",
];
/// The slower peers take about a second for this much chat.
const CHAT_BYTES: usize = 256 << 10;
const GROUP_BYTES: usize = 4 << 10;
const ROUND_COUNT: usize = 15;
const AMBIGUOUS_MESSAGE_BYTES: usize = 64 << 10;
/// The units that ambiguous texts repeat. Each `?` is a random symbol, and each `~` a random letter.
const AMBIGUOUS_PATTERNS: [&str; 12] =
    ["1|", "a.", "l|", "a ", "s$", "~ ", "?", "~?", "~????", "~**", "~*.*.", "a????????????????"];

pub fn run_suite(config: MatcherConfig) -> Result<()> {
    compare_accuracy(config)?;
    time_ambiguous_texts(config)?;
    compare_speed(config)
}

fn compare_accuracy(config: MatcherConfig) -> Result<()> {
    let list = Workload::load(LIST_NAME)?;
    let (plain, tolerant) =
        (list.build_dictionary(Options::default(), config)?, list.build_dictionary(OBFUSCATION, config)?);
    let (mut whole_word, mut word_start) = (Filter::default(), Filter::default());
    (whole_word.whole_word, word_start.word_start) = (true, true);
    print_table_header(
        "Texts flagged with LDNOOBW's English list",
        "Set | Texts | Default options, whole word | ACOR, whole word | obscenity, whole word | ACOR, word start | rustrict, word start",
    );
    for name in TEXT_SETS {
        let path = get_data_directory().join(name).with_extension("texts");
        let content = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let count_flagged = |dictionary: &Dictionary, filter: &Filter| -> Result<usize> {
            content.lines().map(|text| Ok(usize::from(dictionary.contains(text.as_bytes(), filter)?))).sum()
        };
        let mut rustrict = Rustrict::new(&list);
        println!(
            "| {name} | {} | {} | {} | {} | {} | {} |",
            content.lines().count(),
            count_flagged(&plain, &whole_word)?,
            count_flagged(&tolerant, &whole_word)?,
            run_obscenity(LIST_NAME, &path)?.count,
            count_flagged(&tolerant, &word_start)?,
            content.lines().filter(|text| rustrict.is_flagged(text)).count(),
        );
    }
    Ok(())
}

fn count_matches(dictionary: &Dictionary, text: &[u8], query: &Query) -> usize {
    dictionary.find(text, query).expect("no published list exceeds a limit").len()
}

/// The sum of each group's best time. Groups are short, so that some round runs each without interference, and a round
/// visits them all, so that the branch predictor cannot learn one.
fn time_messages<'t>(messages: &[&'t str], mut scan: impl FnMut(&'t str) -> usize) -> f64 {
    let groups: Vec<_> = messages.chunks((GROUP_BYTES / messages[0].len()).max(1)).collect();
    let mut best_seconds = vec![f64::INFINITY; groups.len()];
    for _ in 0..ROUND_COUNT {
        for (group, best) in groups.iter().zip(&mut best_seconds) {
            *best = best.min(measure_seconds(|| group.iter().map(|&text| scan(text)).sum::<usize>()).1);
        }
    }
    best_seconds.iter().sum()
}

fn compare_speed(config: MatcherConfig) -> Result<()> {
    let query = Filter::default().word_start().into();
    print_table_header(
        "MB/s on film subtitles, matching at word starts",
        "List | Keywords | Message bytes | ACOR | rustrict | ACOR / rustrict | obscenity",
    );
    // rustrict takes minutes to prepare the last list.
    for (list_name, text_name) in [(LIST_NAME, LIST_NAME), ("ldnoobw-ru", "ldnoobw-ru"), ("en-100k", LIST_NAME)] {
        let (list, subtitles) = (Workload::load(list_name)?, String::from_utf8(Workload::load(text_name)?.text)?);
        let chat = subtitles[..subtitles.floor_char_boundary(CHAT_BYTES)].replace('\n', " ");
        let (dictionary, mut rustrict) = (list.build_dictionary(OBFUSCATION, config)?, Rustrict::new(&list));
        for message_bytes in [GROUP_BYTES, 200, 50] {
            let messages: Vec<_> =
                split_into_chunks(chat.as_bytes(), message_bytes).iter().filter_map(|it| it.utf8).collect();
            let megabytes = chat.len() as f64 / 1e6;
            let ours = megabytes / time_messages(&messages, |text| count_matches(&dictionary, text.as_bytes(), &query));
            let theirs = megabytes / time_messages(&messages, |text| rustrict.is_flagged(text).into());
            // obscenity reads only Latin letters, and runs one regular expression for each keyword.
            let obscenity = if list_name == LIST_NAME {
                let path = get_data_directory().join("messages.texts");
                fs::write(&path, messages.join("\n"))?;
                format!("{:.1}", run_obscenity(list_name, &path)?.megabytes_per_second(chat.len()))
            } else {
                "not run".into()
            };
            let (keyword_count, ratio) = (list.keywords.len(), ours / theirs);
            println!(
                "| {list_name} | {keyword_count} | {message_bytes} | {ours:.0} | {theirs:.1} | {ratio:.1} | {obscenity} |"
            );
        }
    }
    Ok(())
}

fn generate_ambiguous_text(pattern: &str, len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let replace = |byte| match byte {
        b'?' => b"|!@$+*"[random.usize(..6)],
        b'~' => b"etaoinsrlc"[random.usize(..10)],
        _ => byte,
    };
    pattern.bytes().cycle().take(len).map(replace).collect()
}

fn time_ambiguous_texts(config: MatcherConfig) -> Result<()> {
    let list_names = [LIST_NAME, "wordpress", "zh-moderation", "en-100k", "rebar-all"];
    let build = |name: &&str| Workload::load(name)?.build_dictionary(OBFUSCATION, config);
    let dictionaries: Vec<_> = list_names.iter().map(build).collect::<Result<_>>()?;
    print_table_header(
        "Milliseconds for 64 KiB of ambiguous text, and the factor for four times as much",
        &format!("Repeated unit | {}", list_names.join(" | ")),
    );
    for pattern in AMBIGUOUS_PATTERNS {
        let text = generate_ambiguous_text(pattern, 4 * AMBIGUOUS_MESSAGE_BYTES);
        let format_cell = |dictionary: &Dictionary| {
            let [short, long] = [&text[..AMBIGUOUS_MESSAGE_BYTES], &text].map(|text| {
                let mut benchmark: Benchmark<'_> = Box::new(|| count_matches(dictionary, text, &Query::default()));
                time_one_turn(&mut benchmark).seconds
            });
            format!("{:.1}, {:.1}x", short * 1e3, long / short)
        };
        let cells: Vec<_> = dictionaries.iter().map(format_cell).collect();
        println!("| `{}` | {} |", pattern.replace('|', "\\|"), cells.join(" | "));
    }
    Ok(())
}
