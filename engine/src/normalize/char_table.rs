//! The properties of each character under one normal form, computed one page at a time on first use.

use std::ops::Range;
use std::sync::OnceLock;

use icu_properties::props::{EnumeratedProperty, Script};

use super::boundaries::Adjacency;
use super::cluster::{Cluster, DecomposedChar};
use super::form::{FormOptions, Purpose};
use super::words::WordClass;
use super::{sequences, unicode};
use crate::Ignore;

/// Code points per page. Most alphabets fit in one page, so a text touches few.
const PAGE_LEN: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CharClass {
    /// Normalizes to itself.
    Unchanged,
    /// Normalizes to one character of the same UTF-8 length, which can overwrite it.
    SameLength,
    /// Normalizes to several characters, or to another length.
    Resized,
    /// May start a flag.
    FlagStart,
    /// May start a color sequence that is skipped.
    Escape,
    /// White space that merges with preceding white space.
    Space,
    /// Has a nonzero combining class, and attaches to any preceding character.
    NonStarter,
    /// Attaches to some characters, as a Hangul vowel does to a consonant.
    ComposingStarter,
    /// Is removed.
    Invisible,
}

pub(super) struct CharTable {
    options: FormOptions,
    /// `None` for a page of unassigned or private-use characters.
    pages: Box<[OnceLock<Option<Box<Page>>>]>,
}

struct Page {
    rows: Vec<Row>,
    decompositions: Vec<DecomposedChar>,
    normalized: Vec<u8>,
}

struct Row {
    class: CharClass,
    word_class: WordClass,
    adjacency: Adjacency,
    /// Whether the normalized form contains a mark.
    has_mark: bool,
    is_letter: bool,
    script: Script,
    decomposition: Range<u16>,
    normalized: Range<u16>,
}

/// A character with its row of the table.
#[derive(Clone, Copy)]
pub(super) struct CharInfo<'a> {
    pub c: char,
    page: &'a Page,
    row: &'a Row,
}

impl CharTable {
    pub fn new(options: FormOptions) -> Self {
        Self { options, pages: (0..=char::MAX as usize / PAGE_LEN).map(|_| OnceLock::new()).collect() }
    }

    #[inline(always)]
    pub fn get(&self, c: char) -> CharInfo<'_> {
        static UNASSIGNED_PAGE: Page = Page { rows: Vec::new(), decompositions: Vec::new(), normalized: Vec::new() };
        static UNASSIGNED_ROW: Row = Row {
            class: CharClass::Unchanged,
            word_class: WordClass::NonWord,
            adjacency: Adjacency::NONE,
            has_mark: false,
            is_letter: false,
            script: Script::Unknown,
            decomposition: 0..0,
            normalized: 0..0,
        };
        let page_index = c as usize / PAGE_LEN;
        match self.pages[page_index].get_or_init(|| Page::new(page_index, self.options)) {
            Some(page) => CharInfo { c, page, row: &page.rows[c as usize % PAGE_LEN] },
            None => CharInfo { c, page: &UNASSIGNED_PAGE, row: &UNASSIGNED_ROW },
        }
    }
}

impl Page {
    #[cold]
    fn new(page_index: usize, options: FormOptions) -> Option<Box<Self>> {
        let chars = (page_index * PAGE_LEN..).take(PAGE_LEN).filter_map(|code| char::from_u32(code as u32));
        if chars.clone().all(unicode::is_unassigned) {
            return None;
        }
        let mut page = Self { rows: Vec::with_capacity(PAGE_LEN), decompositions: Vec::new(), normalized: Vec::new() };
        let mut cluster = Cluster::default();
        for c in chars {
            let decomposition = unicode::decompose(c, options);
            cluster.restart(options, usize::MAX);
            decomposition.iter().for_each(|&part| cluster.push(part));
            let normalized = cluster.compose();
            let class = match decomposition.first() {
                None => CharClass::Invisible,
                Some(first) if first.combining_class != 0 => CharClass::NonStarter,
                Some(first) if first.c == ' ' && options.ignores(Ignore::SPACING) => CharClass::Space,
                Some(first) if unicode::may_compose(first.c) => CharClass::ComposingStarter,
                _ if options.purpose == Purpose::Text && sequences::may_start_flag(c) => CharClass::FlagStart,
                _ if options.skips_color_sequences() && c == char::from(sequences::ESCAPE) => CharClass::Escape,
                _ if normalized.chars().eq([c]) => CharClass::Unchanged,
                _ if normalized.len() == c.len_utf8() && normalized.chars().count() == 1 => CharClass::SameLength,
                _ => CharClass::Resized,
            };
            page.rows.push(Row {
                class,
                word_class: WordClass::new(c, normalized),
                adjacency: Adjacency::new(c, normalized),
                has_mark: normalized.chars().any(unicode::is_mark),
                is_letter: unicode::is_letter(c),
                script: Script::for_char(c),
                decomposition: append_to_pool(&mut page.decompositions, &decomposition),
                normalized: append_to_pool(&mut page.normalized, normalized.as_bytes()),
            });
        }
        Some(Box::new(page))
    }
}

fn append_to_pool<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Range<u16> {
    pool.extend(items);
    debug_assert!(pool.len() <= u16::MAX.into());
    (pool.len() - items.len()) as u16..pool.len() as u16
}

impl<'a> CharInfo<'a> {
    #[inline(always)]
    pub fn class(self) -> CharClass {
        self.row.class
    }

    #[inline(always)]
    pub fn word_class(self) -> WordClass {
        self.row.word_class
    }

    #[inline(always)]
    pub fn adjacency(self) -> Adjacency {
        self.row.adjacency
    }

    #[inline(always)]
    pub fn has_mark(self) -> bool {
        self.row.has_mark
    }

    /// For a character of a normalized text: whether it is a mark.
    #[inline(always)]
    pub fn is_mark(self) -> bool {
        self.row.has_mark && !self.row.is_letter
    }

    /// [`unicode::is_foreign_mark`], with a shortcut for a mark of its letter's script.
    #[inline]
    pub fn is_foreign_mark_on(self, base: Self) -> bool {
        !(base.row.is_letter && base.row.script == self.row.script) && unicode::is_foreign_mark(base.c, self.c)
    }

    /// Whether it can belong to the preceding cluster, or be followed by a character that does.
    #[inline(always)]
    pub fn may_attach(self) -> bool {
        !matches!(
            self.class(),
            CharClass::Unchanged | CharClass::SameLength | CharClass::Resized | CharClass::FlagStart
        )
    }

    /// Whether it belongs to a cluster whose decomposition ends with `last`.
    #[inline]
    pub fn attaches_to(self, last: char) -> bool {
        match self.class() {
            CharClass::NonStarter => true,
            CharClass::Space => last == ' ',
            CharClass::ComposingStarter => {
                self.decomposition().next().is_some_and(|first| unicode::composes_with(last, first.c))
            }
            _ => false,
        }
    }

    /// Whether it belongs to the cluster of `previous`.
    #[inline(always)]
    pub fn continues_cluster(self, previous: Self) -> bool {
        self.may_attach() && previous.decomposition().next_back().is_some_and(|last| self.attaches_to(last.c))
    }

    /// The decomposition of a visible character.
    #[inline]
    pub fn decomposition(self) -> impl DoubleEndedIterator<Item = DecomposedChar> {
        let parts = &self.page.decompositions[self.row.decomposition.start.into()..self.row.decomposition.end.into()];
        parts.iter().copied().chain(parts.is_empty().then_some(DecomposedChar::from_starter(self.c)))
    }

    /// The normalized form of an assigned character with nothing attached to it.
    #[inline]
    pub fn normalized(self) -> &'a [u8] {
        &self.page.normalized[self.row.normalized.start.into()..self.row.normalized.end.into()]
    }
}
