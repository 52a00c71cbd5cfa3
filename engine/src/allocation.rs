/// Maps the size of a request to the memory that an allocator uses for it.
pub type AllocationSizeFn = fn(usize) -> usize;
