use std::collections::BTreeSet;

use acor_engine::format::{Delta, SnapshotDecoder};
use acor_engine::{Attributes, Batch, Dictionary, Error, Merge, Options, Query, Summary};
use acor_oracle::Oracle;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::matching::find_matches;
use crate::strategies;

const ALPHABET: &[&str] = &["a", "A", "b", "c", "é"];

#[derive(Clone, Debug)]
enum Operation {
    Add(Vec<u8>),
    Set(Vec<u8>, Attributes),
    Remove(Vec<u8>),
    Clear,
}

fn operations() -> impl Strategy<Value = Vec<Operation>> {
    let keyword = || strategies::word(ALPHABET, 4);
    // Large values take segments past the size that writes merge for themselves.
    let attributes =
        prop_oneof![9 => strategies::attributes(), 1 => Just(Attributes::default().value(vec![b'v'; 9000]))];
    let operation = prop_oneof![
        60 => keyword().prop_map(Operation::Add),
        60 => (keyword(), attributes).prop_map(|(keyword, attributes)| Operation::Set(keyword, attributes)),
        60 => keyword().prop_map(Operation::Remove),
        1 => Just(Operation::Clear),
    ];
    vec(operation, 1..12)
}

fn batch(operations: &[Operation]) -> Batch {
    let mut batch = Batch::new(Options::default());
    for operation in operations {
        match operation {
            Operation::Add(keyword) => batch.add(keyword).unwrap(),
            Operation::Set(keyword, attributes) => batch.set(keyword, attributes).unwrap(),
            Operation::Remove(keyword) => batch.remove(keyword).unwrap(),
            Operation::Clear => batch.clear(),
        }
    }
    batch
}

fn apply(oracle: &mut Oracle, operations: &[Operation]) -> Summary {
    let before = oracle.entries.clone();
    for operation in operations {
        match operation {
            Operation::Add(keyword) => oracle.add(keyword).unwrap(),
            Operation::Set(keyword, attributes) => oracle.set(keyword, attributes).unwrap(),
            Operation::Remove(keyword) => oracle.remove(keyword).unwrap(),
            Operation::Clear => oracle.entries.clear(),
        }
    }
    Summary {
        added: oracle.entries.keys().filter(|key| !before.contains_key(*key)).count(),
        updated: oracle.entries.iter().filter(|(key, new)| before.get(*key).is_some_and(|old| old != *new)).count(),
        removed: before.keys().filter(|key| !oracle.entries.contains_key(*key)).count(),
    }
}

fn decode_delta(delta: &Delta) -> Batch {
    let mut batch = Batch::new(Options::default());
    delta.chunks().iter().for_each(|chunk| batch.decode_chunk(chunk).unwrap());
    batch
}

/// Commits `batch`, and returns its encoded effect.
fn commit_batch(dictionary: &mut Dictionary, batch: Batch) -> Delta {
    let (plan, mut delta) = (dictionary.plan(&batch.sort_and_dedup().unwrap(), usize::MAX).unwrap(), Delta::default());
    delta.update(&plan);
    dictionary.commit(&plan).unwrap();
    delta
}

#[test]
fn a_replacement_that_changes_one_line_has_a_small_delta() {
    let mut dictionary = Dictionary::new(Options::default());
    dictionary.apply(numbered(0..50_000, Operation::Add)).unwrap();
    let (mut replica, mut refresh) = (dictionary.clone(), Batch::new(Options::default()));
    refresh.clear();
    (1..=50_000).for_each(|number: usize| refresh.add(number.to_string().as_bytes()).unwrap());
    let delta = commit_batch(&mut dictionary, refresh);
    assert!(delta.chunks().concat().len() < 40);
    assert_eq!(replica.apply(decode_delta(&delta)), Ok(Summary { added: 1, updated: 0, removed: 1 }));
    assert_eq!(replica.version(), dictionary.version());
}

#[test]
fn a_value_that_all_lines_share_is_encoded_once_for_each_chunk() {
    let (mut dictionary, mut batch) = (Dictionary::new(Options::default()), Batch::new(Options::default()));
    let list: String = (0..300).map(|number| format!("word{number}\n")).collect();
    batch.load_list(list.as_bytes(), &Default::default(), &Attributes::default().value([b'v'; 60_000])).unwrap();
    let (mut replica, delta) = (dictionary.clone(), commit_batch(&mut dictionary, batch));
    assert!(delta.chunks().len() > 1 && delta.chunks().concat().len() < dictionary.record_bytes() / 50);
    replica.apply(decode_delta(&delta)).unwrap();
    assert_eq!([replica.version(), restored(&dictionary).unwrap().version()], [dictionary.version(); 2]);
}

fn restored(dictionary: &Dictionary) -> Result<Dictionary, Error> {
    let mut restore = SnapshotDecoder::new(&dictionary.encode_header())?;
    dictionary.encode_chunks().try_for_each(|chunk| restore.add_chunk(&chunk))?;
    restore.finish()
}

proptest! {
    #![proptest_config(strategies::config(150))]

    #[test]
    fn writes_merges_and_deltas_keep_the_oracles_content(
        steps in vec((operations(), proptest::option::weighted(0.3, operations()), 0..6u8, prop::bool::weighted(0.2)), 1..60),
        text in strategies::word(ALPHABET, 150),
    ) {
        let (mut oracle, mut dictionary) = (Oracle::new(Options::default()), Dictionary::new(Options::default()));
        let (mut replica, mut merges) = (dictionary.clone(), Vec::<Merge>::new());
        for (mut operations, concurrent, merging, is_refresh) in steps {
            if is_refresh {
                // A replacement by nearly the same content, which is planned as a difference.
                let kept = oracle.entries.values().skip(1).cloned().map(|(keyword, attributes)| Operation::Set(keyword, attributes));
                operations.splice(..0, [Operation::Clear].into_iter().chain(kept));
            }
            let (base, write) = (dictionary.clone(), batch(&operations).sort_and_dedup()?);
            let (mut plan, mut delta) = (base.plan(&write, usize::MAX)?, Delta::default());
            delta.update(&plan);
            if let Some(concurrent) = concurrent {
                prop_assert_eq!(dictionary.apply(batch(&concurrent))?, apply(&mut oracle, &concurrent));
                replica.apply(batch(&concurrent))?;
                if !dictionary.rebase_plan(&mut plan, &write, &base, &batch(&concurrent).sort_and_dedup()?, usize::MAX)? {
                    (plan, delta) = (dictionary.plan(&write, usize::MAX)?, Delta::default());
                }
                delta.update(&plan);
            }
            let preview = dictionary.preview(&write, usize::MAX)?;
            prop_assert_eq!(plan.summary(), apply(&mut oracle, &operations));
            dictionary.commit(&plan)?;
            prop_assert_eq!((preview.summary, preview.version), (plan.summary(), dictionary.version()));
            match merging {
                0 => merges.extend(dictionary.select_merge(&mut Default::default(), std::time::Instant::now(), usize::MAX)),
                1 => merges.extend(dictionary.full_merge()),
                2 if !merges.is_empty() => dictionary.install(&merges.remove(0).run()),
                _ => {}
            }

            let entries: Vec<_> = dictionary.entries().map(|entry| (entry.keyword().to_vec(), entry.attributes())).collect();
            prop_assert_eq!(&entries, &oracle.entries.values().cloned().collect::<Vec<_>>());
            prop_assert_eq!(dictionary.len(), entries.len());
            prop_assert_eq!(find_matches(&dictionary, &text, &Query::default()), oracle.find(&text, &Query::default()));
            prop_assert_eq!(restored(&dictionary)?.version(), dictionary.version());

            replica.apply(decode_delta(&delta))?;
            prop_assert_eq!(replica.version(), dictionary.version());
        }
    }
}

fn numbered(numbers: impl Iterator<Item = usize>, operation: fn(Vec<u8>) -> Operation) -> Batch {
    batch(&numbers.map(|number| operation(number.to_string().into())).collect::<Vec<_>>())
}

#[test]
fn paging_gives_each_lasting_entry_once_through_writes() {
    let mut dictionary = Dictionary::new(Options::default());
    dictionary.apply(numbered(0..2000, Operation::Add)).unwrap();
    let (mut seen, mut cursor) = (BTreeSet::new(), 0);
    for round in 0.. {
        let page;
        (page, cursor) = dictionary.page(cursor, 25);
        assert!(page.iter().all(|entry| seen.insert(entry.keyword().to_vec())));
        if cursor == 0 {
            break;
        }
        dictionary.apply(numbered(5000 + 10 * round..5010 + 10 * round, Operation::Add)).unwrap();
        dictionary.apply(numbered(1000 + round..1001 + round, Operation::Remove)).unwrap();
    }
    assert!((0..1000).all(|number| seen.contains(number.to_string().as_bytes())));
}

#[test]
fn segments_stay_few_when_nobody_runs_the_merges() {
    let mut dictionary = Dictionary::new(Options::default());
    for number in 0..100_000 {
        dictionary.apply(numbered(number..number + 1, Operation::Add)).unwrap();
        assert!(dictionary.segment_count() <= 25);
    }
}

#[test]
fn any_corruption_of_a_snapshot_is_an_error() {
    let mut dictionary = Dictionary::new(Options::default());
    dictionary.apply(numbered(0..40_000, Operation::Add)).unwrap();
    let (header, chunks) = (dictionary.encode_header(), dictionary.encode_chunks().collect::<Vec<_>>());
    assert!(chunks.len() > 1);
    for at in 0..header.len() {
        let mut corrupted = header.clone();
        corrupted[at] ^= 1;
        assert!(SnapshotDecoder::new(&corrupted).is_err() && SnapshotDecoder::new(&header[..at]).is_err());
    }
    let mut restore = SnapshotDecoder::new(&header).unwrap();
    assert!(restore.add_chunk(&chunks[1][1..]).is_err());
    restore.add_chunk(&chunks[0]).unwrap();
    assert!(matches!(restore.finish(), Err(Error::Corrupt(_))));
}
