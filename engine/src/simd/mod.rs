//! The few operations that differ by instruction set, and all of the engine's unsafe code.
//!
//! Everything else is written once, as a [`Job`] that is compiled again for each [`Kernel`]. A kernel value exists
//! only on a CPU that supports it, which makes its methods safe to call.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod candidates;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod portable;
mod positions;
mod sample_filter;
mod shuffle;
mod table;

pub(crate) use candidates::{BLOCK_BYTES, Block, Candidate, Candidates};
pub(crate) use portable::Portable;
pub(crate) use positions::{Bitmap, Positions};
pub(crate) use sample_filter::{SampleFilter, SampledText};
pub(crate) use shuffle::{MAX_SHUFFLE_GROUPS, ShuffleGroup, ShuffleLayout};
pub(crate) use table::Table;

/// Positions that one vector step covers.
pub(crate) const VECTOR_BYTES: usize = 64;

/// Bytes that must be readable after the end of a text. Their values do not matter.
pub(crate) const PADDING: usize = size_of::<Block>();

/// Where speculative store bypass is disabled, as on many virtual machines, a load waits until the addresses of all
/// earlier stores are known. Loops whose store addresses depend on loads therefore load this many items first.
pub(crate) const COPY_BATCH: usize = 16;

pub(crate) trait Kernel: Copy {
    /// One bit for each byte that is not zero.
    fn nonzero_mask(self, bytes: &[u8; VECTOR_BYTES]) -> u64;

    /// Keeps the candidates that have the keep flag, and appends to `resolved` the others that have a length.
    fn partition_candidates(self, list: &mut Candidates, resolved: &mut Candidates);

    /// Appends the position `first + n` for each bit `n`. `BATCH_LEN`, 4 or 8, should exceed the usual number of bits.
    #[inline(always)]
    fn push_positions<const BATCH_LEN: usize>(self, list: &mut Candidates, first: usize, mut bits: u64) {
        // Writing whole batches, even past the last bit, avoids most branch mispredictions.
        for batch in list.grow::<BATCH_LEN>(bits.count_ones() as usize) {
            for item in batch {
                // SAFETY: `item` is a valid reference. The write is volatile only to stop the compiler from emulating
                // `trailing_zeros` with vector instructions, which is slower.
                unsafe { std::ptr::write_volatile(item, Candidate::at(first + bits.trailing_zeros() as usize)) };
                bits &= bits.wrapping_sub(1);
            }
        }
    }

    /// Copies those of `source[..len]` that have a bit of `mask` to `target`, in order, and returns their number. Both
    /// slices must extend to the next multiple of [`COPY_BATCH`] after `len`.
    #[inline(always)]
    fn copy_with_bits(self, source: &[u64], len: usize, mask: u64, target: &mut [u64]) -> usize {
        let mut count = 0;
        for first in (0..len).step_by(COPY_BATCH) {
            let batch: [u64; COPY_BATCH] = *source[first..].first_chunk().expect("the source is padded");
            for (item, index) in batch.into_iter().zip(first..) {
                target[count] = item;
                count += usize::from((item & mask != 0) & (index < len));
            }
        }
        count
    }

    /// One bit for each slot that equals `expected` in the bits of `mask`.
    #[inline(always)]
    fn match_slots(self, slots: &[u32; 16], expected: u32, mask: u32) -> u32 {
        slots
            .iter()
            .enumerate()
            .fold(0, |bits, (at, slot)| bits | if (slot ^ expected) & mask == 0 { 1 << at } else { 0 })
    }

    /// Concatenates the little-endian slots for 16 positions. A slot of `n` bytes covers `n` positions, and its hash is
    /// `multiplier` times the word at the last of them.
    #[inline(always)]
    fn lookup_ngrams<Slot: Copy + Default + Into<u16>>(
        self,
        table: &Table<Slot>,
        multiplier: u64,
        text: &[u8; 24],
    ) -> [u8; 16] {
        let (lookup, stride, mut flags) = (table.reader(), size_of::<Slot>(), [0; 16]);
        for offset in (0..16).step_by(stride) {
            let word = u64::from_le_bytes(*text[offset + stride - 1..].first_chunk().expect("the text is padded"));
            let slot: u16 = lookup(word.wrapping_mul(multiplier)).into();
            flags[offset..][..stride].copy_from_slice(&slot.to_le_bytes()[..stride]);
        }
        flags
    }

    /// One bit for each of the first [`VECTOR_BYTES`] positions of `text`, set if `filter` may have a key that starts there.
    #[inline(always)]
    fn test_samples<const STRIDE: usize>(self, filter: &SampleFilter<STRIDE>, text: &SampledText) -> u64 {
        filter.test_samples(text)
    }

    /// Fills `output` with the positions that the shuffle tables accept. Requires [`Isa::has_shuffle`].
    fn shuffle(
        self,
        _layout: ShuffleLayout,
        _groups: &[ShuffleGroup],
        _block: &Block,
        _len: usize,
        _output: &mut Positions<'_>,
    ) {
        unreachable!("a shuffle prefilter was built for a kernel without a byte shuffle")
    }
}

/// Starts to load a cache line, without waiting for it.
#[inline(always)]
pub(crate) fn prefetch<T>(index: *const T) {
    let address: *const i8 = index.cast();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch has no effect that a program can see.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    neon::prefetch(address);
    // Other targets have no prefetch.
    let _ = address;
}

/// Work that is compiled once for each kernel. Mark `run`, and what it calls in its loops, `#[inline(always)]`.
pub(crate) trait Job {
    type Output;

    fn run(self, kernel: impl Kernel) -> Self::Output;
}

/// An instruction set that this CPU supports.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Supported);

#[derive(Clone, Copy, Debug)]
enum Supported {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    Neon(neon::Neon),
}

impl Isa {
    /// Those that this CPU supports, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let detected = [
            #[cfg(target_arch = "x86_64")]
            avx512::Avx512::detect().map(Supported::Avx512),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Supported::Avx2),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Some(Supported::Neon(neon::Neon)),
            Some(Supported::Portable),
        ];
        detected.into_iter().flatten().map(Self)
    }

    /// `avx512`, `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Supported::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Supported::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Supported::Avx512(_) => "avx512",
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Supported::Neon(_) => "neon",
        }
    }

    pub(crate) fn has_shuffle(self) -> bool {
        !matches!(self.0, Supported::Portable)
    }

    #[inline]
    pub(crate) fn run<J: Job>(self, job: J) -> J::Output {
        match self.0 {
            Supported::Portable => Portable.run(job),
            #[cfg(target_arch = "x86_64")]
            Supported::Avx2(kernel) => kernel.run(job),
            #[cfg(target_arch = "x86_64")]
            Supported::Avx512(kernel) => kernel.run(job),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Supported::Neon(kernel) => kernel.run(job),
        }
    }
}

impl Default for Isa {
    fn default() -> Self {
        Self::available().next().unwrap_or(Self(Supported::Portable))
    }
}
