//! What a scan needs to know about its dictionaries as a whole.

use smallvec::SmallVec;

use crate::normalize::NormalForm;
use crate::segment_set::{KeyTraits, SegmentSet};
use crate::{Error, MatcherConfig, Query, Result, Unit};

/// Overlapping work per window is at most the inverse of this: a window's lookahead is normalized again by the next.
pub(super) const MIN_WINDOW_PER_LOOKAHEAD: usize = 4;

/// One of a scan's dictionaries.
#[derive(Clone, Copy)]
pub(super) struct Member<'d> {
    pub segments: &'d SegmentSet,
    /// The index of its normal form in [`Dictionaries::forms`].
    pub form_index: usize,
}

/// A scan's dictionaries, grouped by normal form.
#[derive(Clone)]
pub(super) struct Dictionaries<'d> {
    pub members: SmallVec<Member<'d>, 1>,
    /// Distinct. Each is applied to the text once.
    pub forms: SmallVec<&'static NormalForm, 1>,
}

impl<'d> Dictionaries<'d> {
    #[inline(always)]
    pub fn new(mut sets: impl Iterator<Item = &'d SegmentSet>) -> Self {
        let Some(segments) = sets.next() else { return Self { members: SmallVec::new(), forms: SmallVec::new() } };
        let (member, form) = (Member { segments, form_index: 0 }, segments.normalizer.text_form());
        let mut dictionaries = Self { members: SmallVec::from([member]), forms: SmallVec::from([form]) };
        sets.for_each(|segments| dictionaries.push(segments));
        dictionaries
    }

    fn push(&mut self, segments: &'d SegmentSet) {
        let (form, forms) = (segments.normalizer.text_form(), &mut self.forms);
        let form_index = forms.iter().position(|&other| std::ptr::eq(form, other)).unwrap_or_else(|| {
            forms.push(form);
            forms.len() - 1
        });
        self.members.push(Member { segments, form_index });
    }

    /// Whether a character is a byte.
    pub fn is_all_binary(&self) -> bool {
        matches!(self.forms[..], [form] if form.is_binary())
    }

    #[inline]
    pub fn validate_query(&self, query: &Query) -> Result<()> {
        if query.unit != Unit::Bytes && self.forms.iter().any(|form| form.is_binary()) {
            return Err(Error::Invalid("a BINARY dictionary has no UNIT but BYTES".into()));
        }
        if query.count == Some(0) {
            return Err(Error::Invalid("COUNT must be at least 1, not 0".into()));
        }
        Ok(())
    }

    fn is_boundary(&self, text: &[u8], offset: usize) -> bool {
        self.forms.iter().all(|form| form.is_boundary(text, offset))
    }

    /// The first offset from `start` on that is a boundary of every form, or the end of `text`.
    pub fn find_next_boundary(&self, text: &[u8], start: usize) -> usize {
        (start..text.len()).find(|&offset| self.is_boundary(text, offset)).unwrap_or(text.len())
    }

    /// The last offset up to `end` that is a boundary of every form, or `start`.
    pub fn find_previous_boundary(&self, text: &[u8], start: usize, end: usize) -> usize {
        (start..=end).rfind(|&offset| self.is_boundary(text, offset)).unwrap_or(start)
    }
}

/// The parameters that depend on the dictionaries' keys.
#[derive(Clone, Copy)]
pub(super) struct ScanPlan {
    pub config: MatcherConfig,
    /// The union over all segments.
    pub traits: KeyTraits,
    /// The normalized bytes after a start offset that decide its occurrences.
    pub lookahead_len: usize,
    /// The normalized bytes of a window, without its lookahead.
    pub window_len: usize,
}

impl ScanPlan {
    /// Compiles any segment that is not compiled yet.
    #[inline]
    pub fn new(dictionaries: &Dictionaries<'_>) -> Self {
        let (mut traits, mut lookahead_len) = (KeyTraits::empty(), 0);
        for Member { segments: set, .. } in &dictionaries.members {
            for segment in &set.segments {
                traits |= segment.compile(set.config).traits;
                lookahead_len = lookahead_len.max(segment.longest_key());
            }
        }
        let config = dictionaries.members.first().map_or_else(MatcherConfig::default, |member| member.segments.config);
        let window_len = config.window_bytes.max(MIN_WINDOW_PER_LOOKAHEAD * lookahead_len);
        Self { config, traits, lookahead_len, window_len }
    }
}
