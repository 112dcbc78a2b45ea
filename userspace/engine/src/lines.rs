//! Zeroed words that begin with one of the processor's cache lines.

use bytemuck::{Pod, Zeroable};
use memmap2::{Advice, MmapMut};

/// The words in a line.
pub const LINE: usize = 8;
const MOST_ON_HEAP: usize = 2048;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [u64; LINE]);

/// Many come straight from the kernel, and go straight back. The allocator would hold on to all that a table outgrows.
pub enum Lines {
    Heap(Box<[Line]>),
    Mapped(MmapMut),
}

impl Default for Lines {
    fn default() -> Self {
        Self::Heap(Box::default())
    }
}

impl Lines {
    pub fn for_words(words: usize) -> Self {
        let lines = words.div_ceil(LINE);
        if lines <= MOST_ON_HEAP {
            return Self::Heap(vec![Line::zeroed(); lines].into());
        }
        let map = MmapMut::map_anon(lines * size_of::<Line>()).expect("out of memory");
        // Without them it is only slower.
        let _ = map.advise(Advice::HugePage);
        Self::Mapped(map)
    }

    #[inline(always)]
    pub fn get(&self) -> &[Line] {
        match self {
            Self::Heap(lines) => lines,
            Self::Mapped(map) => bytemuck::cast_slice(map),
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut [Line] {
        match self {
            Self::Heap(lines) => lines,
            Self::Mapped(map) => bytemuck::cast_slice_mut(map),
        }
    }
}
