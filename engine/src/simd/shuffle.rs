//! The scan loop of the shuffle prefilter, written once over [`VectorOps`].
//!
//! Keys are divided among buckets, eight to a group. A 16-byte table maps a nibble of the text to the buckets that have
//! a key with that nibble at that offset. A position passes if one bucket is in the result of every table.

use super::{Block, Positions, VECTOR_BYTES};

/// Limited by the accumulators that fit in sixteen AVX2 registers.
pub(crate) const MAX_SHUFFLE_GROUPS: usize = 3;

/// The tables of one group, in the order of [`ShuffleLayout::get_probe`].
#[derive(Clone, Copy, Default)]
pub(crate) struct ShuffleGroup(pub [[u8; 16]; 8]);

/// Which nibbles of a key are tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShuffleLayout {
    /// The low nibbles of four bytes, which every key has and which are ASCII. On x86-64 they need no mask.
    Ascii4,
    /// The same for six bytes.
    Ascii6,
    /// The low nibbles of four bytes, for any keys.
    Low4,
    /// The low nibbles of six bytes.
    Low6,
    /// The low nibbles of eight bytes.
    Low8,
    /// Both nibbles of two bytes.
    Both2,
    /// Both nibbles of three bytes.
    Both3,
    /// Both nibbles of four bytes.
    Both4,
}

impl ShuffleLayout {
    pub const ALL: [Self; 8] =
        [Self::Ascii4, Self::Ascii6, Self::Low4, Self::Low6, Self::Low8, Self::Both2, Self::Both3, Self::Both4];

    /// The number of leading bytes that are tested.
    #[inline(always)]
    pub const fn depth(self) -> usize {
        match self {
            Self::Both2 => 2,
            Self::Both3 => 3,
            Self::Ascii4 | Self::Low4 | Self::Both4 => 4,
            Self::Ascii6 | Self::Low6 => 6,
            Self::Low8 => 8,
        }
    }

    #[inline(always)]
    pub const fn has_high_nibbles(self) -> bool {
        matches!(self, Self::Both2 | Self::Both3 | Self::Both4)
    }

    #[inline(always)]
    pub const fn requires_ascii(self) -> bool {
        matches!(self, Self::Ascii4 | Self::Ascii6)
    }

    #[inline(always)]
    pub const fn table_count(self) -> usize {
        self.depth() << self.has_high_nibbles() as usize
    }

    /// The byte offset that a table tests, and whether it tests the high nibble.
    #[inline(always)]
    pub const fn get_probe(self, table_index: usize) -> (usize, bool) {
        if self.has_high_nibbles() { (table_index / 2, table_index % 2 == 1) } else { (table_index, false) }
    }
}

/// Operations on [`VECTOR_BYTES`] byte lanes, which may take several registers.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "the portable kernel has no byte shuffle"))]
pub(super) trait VectorOps: Copy {
    type Vector: Copy;

    fn load(self, bytes: &[u8; VECTOR_BYTES]) -> Self::Vector;
    fn splat(self, byte: u8) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Each byte shifted right by four bits.
    fn get_high_nibbles(self, bytes: Self::Vector) -> Self::Vector;
    /// `table[index]` for each index, which is below 16.
    fn lookup(self, table: &[u8; 16], indices: Self::Vector) -> Self::Vector;
    /// One bit for each lane that is not zero.
    fn get_nonzero_lanes(self, bytes: Self::Vector) -> u64;

    /// Whether [`lookup`](Self::lookup) also takes any other byte, and uses the low nibble of an ASCII one.
    const LOOKUP_MASKS_ASCII: bool;

    /// Implements [`Kernel::shuffle`](super::Kernel::shuffle).
    #[inline(always)]
    fn scan_block(
        self,
        layout: ShuffleLayout,
        groups: &[ShuffleGroup],
        block: &Block,
        len: usize,
        output: &mut Positions<'_>,
    ) {
        // Each combination gets a loop of its own, in which the accumulators stay in registers.
        macro_rules! dispatch {
            ($($layout:ident)*) => {
                match (layout, groups) {
                    $(
                        (ShuffleLayout::$layout, [a]) => scan(self, ShuffleLayout::$layout, [a], block, len, output),
                        (ShuffleLayout::$layout, [a, b]) => scan(self, ShuffleLayout::$layout, [a, b], block, len, output),
                        (ShuffleLayout::$layout, [a, b, c]) => scan(self, ShuffleLayout::$layout, [a, b, c], block, len, output),
                    )*
                    _ => unreachable!("{} shuffle groups, expected 1 to {MAX_SHUFFLE_GROUPS}", groups.len()),
                }
            };
        }
        dispatch!(Ascii4 Ascii6 Low4 Low6 Low8 Both2 Both3 Both4);
    }
}

#[inline(always)]
fn scan<V: VectorOps, const GROUP_COUNT: usize>(
    ops: V,
    layout: ShuffleLayout,
    groups: [&ShuffleGroup; GROUP_COUNT],
    block: &Block,
    len: usize,
    output: &mut Positions<'_>,
) {
    output.fill(
        block,
        len,
        #[inline(always)]
        |first| {
            let mut buckets = [ops.splat(u8::MAX); GROUP_COUNT];
            for table_index in 0..layout.table_count() {
                let (offset, is_high) = layout.get_probe(table_index);
                let bytes = ops.load(block[first + offset..].first_chunk().expect("blocks are padded"));
                let indices = match is_high {
                    true => ops.get_high_nibbles(bytes),
                    false if V::LOOKUP_MASKS_ASCII && layout.requires_ascii() => bytes,
                    false => ops.and(bytes, ops.splat(15)),
                };
                for (group, buckets) in groups.iter().zip(&mut buckets) {
                    *buckets = ops.and(*buckets, ops.lookup(&group.0[table_index], indices));
                }
            }
            let mut accepted = ops.splat(0);
            for buckets in buckets {
                accepted = ops.or(accepted, buckets);
            }
            ops.get_nonzero_lanes(accepted)
        },
    );
}
